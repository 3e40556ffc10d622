"""How to train, grouped by what each field governs. A recipe file lists them flat: see docs/training.md."""

import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from plant_disease.diagnosis.card import Card, Options
from plant_disease.errors import UserError
from plant_disease.models.networks import preset_card

PARENT = "from"  # In a blend, the model that the run starts from.


def one_of(name: str, value: str, *allowed: str) -> None:
    if value not in allowed:
        raise UserError(f"a recipe's {name} must be one of {', '.join(allowed)}; received {value!r}")


@dataclass(frozen=True)
class Length:
    """How long a run is, and which of its epochs is kept."""

    epochs: int = 1
    batch: int = 32
    epoch_photos: int | None = None
    patience: int | None = None
    validation: str = "plain"

    def __post_init__(self) -> None:
        one_of("validation", self.validation, "plain", "field")
        if min(self.epochs, self.batch) < 1:
            raise UserError(f"epochs and batch must be at least 1; received {self.epochs} and {self.batch}")


@dataclass(frozen=True)
class Start:
    """The weights that a run begins with, and those that it leaves alone."""

    pretrained: bool = True
    warm_head: bool = False
    fix_statistics: bool = False
    freeze_up_to: str | None = None
    blend: dict[str, float] = field(default_factory=dict)  # Shares of earlier stages, and of PARENT.
    join: bool = False  # In place of any steps, fit one head for paths that were trained apart.
    refit: bool = False  # In place of any steps, mix the head with ones that are fitted on unchanged photos.

    @property
    def head_only(self) -> bool:
        return self.join or self.refit


@dataclass(frozen=True)
class Draw:
    """Which photos come up."""

    sampling: str = "shuffle"
    shares: dict[str, float] = field(default_factory=dict)
    emphasis: dict[str, float] = field(default_factory=dict)  # Factors on the chances of a crop or a data set.
    drop_conflicts: bool = False

    def __post_init__(self) -> None:
        one_of("sampling", self.sampling, "shuffle", "macb", "weighted")


@dataclass(frozen=True)
class Views:
    """What the network sees of a photo."""

    source_size: int = 0
    augment: float = 0.0
    paste: float = 0.0
    mix: float = 0.0
    camera: float = 0.0
    branch: float = 0.0
    patterns: float = 0.0
    residual_crop: int = 0


@dataclass(frozen=True)
class Objective:
    loss: str = "cross_entropy"
    smoothing: float = 0.0
    source_prior: bool = False
    feature_weight: float = 8.0
    cell_weight: float = 0.0
    lessons: str | None = None  # A pretrained preset that reads each field photo once, as a teacher.

    def __post_init__(self) -> None:
        one_of("loss", self.loss, "cross_entropy", "focal")


@dataclass(frozen=True)
class Update:
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    pretrained_rate: float | None = None  # Used instead when every layer starts from trained weights.
    cosine: bool = False
    final_rate: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        one_of("optimizer", self.optimizer, "adam", "muon")


@dataclass(frozen=True)
class Stage:
    """Training that comes before a recipe's own. Its weights pass to each later stage, wherever they fit."""

    name: str
    recipe: Recipe
    model: str | None = None  # A preset, if not the run's own network.
    teaches: bool = False  # It starts afresh, and is the later stages' teacher instead.
    parent: str | None = None  # A model that a teacher starts from, in place of published weights.

    def __post_init__(self) -> None:
        if (
            not re.fullmatch(r"[\w-]+", self.name)
            or self.name == PARENT
            or self.recipe.stages
            or self.recipe.start.head_only
        ):
            raise UserError(f"a stage needs a one-word name, and has no stages, join or refit; received {self.name!r}")
        if self.parent and not self.teaches:
            raise UserError(f"only a stage that teaches has a parent of its own; {self.name!r} does not teach")

    def card(self, run: Card) -> Card:
        start = (
            replace(preset_card(self.model, run.classes), iace=run.iace, lab_only=run.lab_only) if self.model else run
        )
        return start.with_options(self.recipe.options)


GROUPS = ("length", "start", "draw", "views", "objective", "update")


@dataclass(frozen=True)
class Recipe:
    length: Length = field(default_factory=Length)
    start: Start = field(default_factory=Start)
    draw: Draw = field(default_factory=Draw)
    views: Views = field(default_factory=Views)
    objective: Objective = field(default_factory=Objective)
    update: Update = field(default_factory=Update)
    options: Options = field(default_factory=dict)
    stages: tuple[Stage, ...] = ()
    about: str = ""  # For the model card.

    def __post_init__(self) -> None:
        if len({stage.name for stage in self.stages}) < len(self.stages):
            raise UserError("each stage of a recipe needs a name of its own")
        earlier = {PARENT}
        for stage in (*self.stages, None) if self.stages else ():
            blend = (stage.recipe if stage else self).start.blend
            if set(blend) - earlier or min(blend.values(), default=1) <= 0:
                raise UserError(f"a blend takes shares above 0 of {', '.join(sorted(earlier))}; received {blend}")
            earlier |= {stage.name} if stage and not stage.teaches else set()

    def changed(self, **changes: Any) -> Recipe:
        """With these fields changed, each in whichever group has it."""
        groups = {}
        for name in GROUPS:
            group = getattr(self, name)
            groups[name] = replace(group, **{own: changes.pop(own) for own in vars(group) if own in changes})
        if unknown := set(changes) - {"options", "stages", "about"}:
            raise UserError(f"a recipe has no field {min(unknown)!r}")
        return replace(self, **groups, **changes)

    def to_dict(self) -> dict[str, Any]:
        """As a recipe file holds it."""
        flat = {own: value for name in GROUPS for own, value in asdict(getattr(self, name)).items()}
        stages = [vars(stage) | {"recipe": stage.recipe.to_dict()} for stage in self.stages]
        return flat | {"options": self.options, "stages": stages}

    def cache_size(self, card: Card) -> int:
        """The size at which photos are decoded: enough for every stage."""
        earlier = (stage.recipe.cache_size(stage.card(card)) for stage in self.stages)
        return max(self.views.source_size, card.size, *earlier)
