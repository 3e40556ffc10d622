"""How to train, as plain data. docs/training.md explains each field."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.models.presets import preset_card

CHOICES = {
    "loss": ("cross_entropy", "focal"),
    "sampling": ("shuffle", "macb", "weighted"),
    "optimizer": ("adam", "muon"),
    "validation": ("plain", "field"),
}


@dataclass(frozen=True)
class Stage:
    """Training that comes before a recipe's own. Its weights pass to each later stage, wherever they fit."""

    name: str
    recipe: "Recipe"
    model: str | None = None  # A preset, if not the run's own network.
    teaches: bool = False  # It starts afresh, and is the later stages' teacher instead.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]+", self.name) or self.recipe.stages or self.recipe.join:
            raise UserError(f"a stage needs a one-word name, and has no stages or join; received {self.name!r}")

    def card(self, run: Card) -> Card:
        options = dict(self.recipe.options)
        if not self.model:
            return replace(run, iace=options.pop("iace", run.iace), options=run.options | options)
        return replace(preset_card(self.model, run.classes, **{"iace": run.iace} | options), lab_only=run.lab_only)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    learning_rate: float
    pretrained_rate: float | None = None  # Used instead when every layer starts from trained weights.
    optimizer: str = "adam"
    cosine: bool = False
    final_rate: float = 0.0
    weight_decay: float = 0.0
    loss: str = "cross_entropy"
    smoothing: float = 0.0
    patience: int | None = None
    validation: str = "plain"
    sampling: str = "shuffle"
    shares: dict[str, float] = field(default_factory=dict)
    epoch_photos: int | None = None
    source_size: int = 0
    augment: float = 0.0
    paste: float = 0.0
    mix: float = 0.0
    source_prior: bool = False
    drop_conflicts: bool = False
    feature_weight: float = 8.0
    pretrained: bool = True
    fix_statistics: bool = False
    warm_head: bool = False
    freeze_up_to: str | None = None
    residual_crop: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    stages: tuple[Stage, ...] = ()
    join: bool = False
    about: str = ""

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in allowed:
                raise UserError(
                    f"a recipe's {name} must be one of {', '.join(allowed)}; received {getattr(self, name)!r}"
                )
        if min(self.epochs, self.batch) < 1:
            raise UserError(f"epochs and batch must be at least 1; received {self.epochs} and {self.batch}")
        if len({stage.name for stage in self.stages}) < len(self.stages):
            raise UserError("each stage of a recipe needs a name of its own")

    def cache_size(self, card: Card) -> int:
        """The size at which photos are decoded: enough for every stage."""
        return max(self.source_size, card.size, *(stage.recipe.cache_size(stage.card(card)) for stage in self.stages))


TUNED = Recipe(
    epochs=12,
    batch=16,
    learning_rate=1e-3,
    pretrained_rate=2e-4,
    cosine=True,
    weight_decay=0.02,
    smoothing=0.05,
    patience=12,
    validation="field",
    sampling="weighted",
    augment=0.4,
    fix_statistics=True,
    warm_head=True,
)
FIELD = replace(
    TUNED,
    epochs=150,
    batch=128,
    learning_rate=2e-3,
    patience=None,
    shares={"field": 0.47, "lab": 0.47, "other": 0.06},
    augment=1.0,
    paste=0.65,
    mix=0.5,
    source_prior=True,
    drop_conflicts=True,
    fix_statistics=False,
    warm_head=False,
)
FIELD_CPU = replace(
    FIELD, epochs=4, batch=32, pretrained_rate=1e-4, mix=0.0, fix_statistics=True, freeze_up_to="block_3_project_BN"
)
MOBRES_PATH = replace(
    TUNED,
    epochs=12,
    batch=32,
    pretrained_rate=8e-4,
    smoothing=0.1,
    patience=None,
    validation="plain",
    source_size=256,
    fix_statistics=False,
)
MOBRES_CPU = Recipe(
    epochs=1,
    batch=32,
    learning_rate=0.0,
    stages=(
        Stage("mobilenet", MOBRES_PATH, "mobres-mobilenet"),
        Stage(
            "residual",
            replace(MOBRES_PATH, epochs=2, optimizer="muon", learning_rate=4e-3, augment=0.2, residual_crop=32),
            "mobres-residual",
        ),
    ),
    join=True,
)
HFANET_TEACHER = replace(
    MOBRES_PATH,
    epochs=6,
    epoch_photos=7168,
    pretrained_rate=3e-4,
    shares={"field": 0.35, "lab": 0.65},
    augment=0.8,
    paste=0.2,
    fix_statistics=True,
)


def hfanet_at(size: int, epochs: int, rate: float, **changes: Any) -> Recipe:
    growing = replace(
        HFANET_TEACHER,
        epochs=epochs,
        epoch_photos=6400,
        learning_rate=rate,
        pretrained_rate=None,
        optimizer="muon",
        final_rate=0.25,
        weight_decay=0.05,
        shares={"field": 0.27, "lab": 0.73},
        fix_statistics=False,
        options={"size": size},
    )
    return replace(growing, **changes)


HFANET_CPU = hfanet_at(
    256,
    2,
    4e-4,
    epoch_photos=1600,
    batch=16,
    final_rate=0.0,
    augment=0.3,
    paste=0.0,
    stages=(
        Stage("teacher", HFANET_TEACHER, "mobres-mobilenet", teaches=True),
        Stage("64px", hfanet_at(64, 14, 5e-3)),
        Stage("128px", hfanet_at(128, 2, 1.8e-3, epoch_photos=4800, batch=16)),
        Stage("192px", hfanet_at(192, 1, 8e-4, epoch_photos=2400, batch=16)),
    ),
)
RECIPES = {
    "mobres-cpu": MOBRES_CPU,
    "hfanet-cpu": HFANET_CPU,
    "tuned": TUNED,
    "tuned-long": replace(
        TUNED, epochs=120, batch=64, learning_rate=2e-3, patience=None, augment=0.5, fix_statistics=False
    ),
    "hfanet-paper": Recipe(epochs=60, batch=32, learning_rate=1e-3, loss="focal", sampling="macb"),
    "mobres-paper": Recipe(epochs=40, batch=16, learning_rate=1e-3, patience=10),
    "field": FIELD,
    "field-teacher": replace(FIELD, epochs=12, batch=64, pretrained_rate=2e-5, mix=0.3, warm_head=True),
    "field-cpu-1": FIELD_CPU,
    "field-cpu-2": replace(FIELD_CPU, epochs=2, feature_weight=0.0),
}


def cpu_recipe(card: Card, recipe: Recipe) -> str | None:
    """The recipe that suits a CPU better, where this one is a paper's."""
    paper = RECIPES.get(f"{card.architecture}-paper")
    return f"{card.architecture}-cpu" if paper == replace(recipe, epochs=paper.epochs if paper else 1) else None


def changed(changes: dict[str, Any]) -> Recipe:
    changes = dict(changes)
    if "stages" in changes:
        changes["stages"] = tuple(Stage(**one | {"recipe": changed(one["recipe"])}) for one in changes["stages"])
    return replace(RECIPES[changes.pop("base", "tuned")], **changes)


def find_recipe(name: str) -> Recipe:
    """A name; a JSON file of fields to change in the recipe that its "base" names (by default, tuned); or a card."""
    if name in RECIPES:
        return RECIPES[name]
    if not Path(name).is_file():
        raise UserError(f"the recipe must be a JSON file or one of {', '.join(RECIPES)}; received {name!r}")
    try:
        given = json.loads(Path(name).read_bytes())
        return changed(given["training"]["recipe"] if "training" in given else given)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{name} is not a recipe: {error}") from error
