"""What a model card tells of a model's past: how it was trained, and how it scored."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. Macro averages are over the classes that have photos."""

    photos: int
    accuracy: float
    accuracy_low: float  # The ends of its 95% interval.
    accuracy_high: float
    top3: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    calibration_error: float
    diagnosed: float | None = None  # The verdicts' shares, where verdicts were given.
    unsure: float | None = None
    not_a_leaf: float | None = None
    diagnosed_right: float | None = None

    def rounded(self) -> Scores:
        return replace(self, **{name: value and round(value, 4) for name, value in vars(self).items()})

    def __str__(self) -> str:
        spread = f"{self.accuracy_low:.1%} to {self.accuracy_high:.1%}"
        return f"{self.accuracy:.1%} right ({spread}) on {self.photos:,} photos"


@dataclass(frozen=True)
class Change:
    """On the same photos."""

    before: Scores
    after: Scores

    def __str__(self) -> str:
        def told(scores: Scores) -> str:
            right = "" if scores.diagnosed_right is None else f", {scores.diagnosed_right:.0%} of them rightly"
            return f"{scores.accuracy:.1%} right ({scores.diagnosed:.0%} diagnosed{right})"

        return f"{told(self.before)} before, {told(self.after)} after, on {self.after.photos:,} photos"


@dataclass(frozen=True)
class Addition:
    """What `train --add` did."""

    classes: list[str]  # The new ones.
    photos: int
    local: Change | None  # On those photos, each held back in turn,
    known: Change | None  # and on the validation photos that the model remembers.

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Addition:
        changes = (values[name] for name in ("local", "known"))
        local, known = (one and Change(Scores(**one["before"]), Scores(**one["after"])) for one in changes)
        return cls(values["classes"], values["photos"], local, known)


@dataclass(frozen=True)
class CropRecord:
    sources: list[str]  # The data sets that gave training photos,
    field_sources: int  # and how many of them are field photos.
    scores: Scores | None  # On its field test photos, or else on its lab ones.


@dataclass(frozen=True)
class Source:
    """Another model that a run used."""

    name: str
    training: Training


@dataclass(frozen=True)
class Training:
    """Every field is optional: a run records those that apply to it."""

    summary: str | None = None
    parent: Source | None = None  # Stored as "from".
    teacher: Source | None = None
    seed: int | None = None
    recipe: dict[str, Any] | str | None = None  # As a recipe file holds it, "head-only" or "add".
    photos: dict[str, dict[str, int]] = field(default_factory=dict)  # By data set and side.
    credits: list[str] = field(default_factory=list)
    steps: int | None = None
    best_epoch: int | None = None
    seconds: int | None = None
    photos_per_second: float | None = None
    hardware: str | None = None
    regularisation: float | None = None
    folds: int | None = None
    cross_validation: Scores | None = None
    paths_alone: dict[str, dict[str, float]] | None = None  # Top-1 by network path and "dataset/side".
    crops: dict[str, CropRecord] | None = None
    added: Addition | None = None

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in asdict(self).items() if value is not None}
        values.pop("parent", None)
        others = {"from": self.parent, "teacher": self.teacher}
        return values | {
            role: one and {"name": one.name, "training": one.training.to_dict()} for role, one in others.items()
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Training:
        """A field that a user has added is passed over."""
        own = {name: value for name, value in values.items() if name in cls.__dataclass_fields__}
        for role, name in (("from", "parent"), ("teacher", "teacher")):
            own[name] = (one := values.get(role)) and Source(one["name"], cls.from_dict(one.get("training", {})))
        if found := own.get("cross_validation"):
            own["cross_validation"] = Scores(**found)
        if found := own.get("added"):
            own["added"] = Addition.from_dict(found)
        if found := own.get("crops"):
            own["crops"] = {
                crop: CropRecord(**one | {"scores": one["scores"] and Scores(**one["scores"])})
                for crop, one in found.items()
            }
        return cls(**own)
