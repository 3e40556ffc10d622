"""How to train, as plain data. docs/training.md explains each field."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from plant_disease.errors import UserError


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    learning_rate: float
    pretrained_rate: float | None = None  # Used instead when every layer starts from trained weights.
    cosine: bool = False
    weight_decay: float = 0.0
    loss: str = "cross_entropy"
    smoothing: float = 0.0
    patience: int | None = None
    sampling: str = "shuffle"
    shares: dict[str, float] = field(default_factory=dict)
    epoch_photos: int | None = None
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

    def __post_init__(self) -> None:
        for name, allowed in {"loss": ("cross_entropy", "focal"), "sampling": ("shuffle", "macb", "weighted")}.items():
            if getattr(self, name) not in allowed:
                raise UserError(
                    f"a recipe's {name} must be one of {', '.join(allowed)}; received {getattr(self, name)!r}"
                )
        if min(self.epochs, self.batch) < 1:
            raise UserError(f"epochs and batch must be at least 1; received {self.epochs} and {self.batch}")


TUNED = Recipe(
    epochs=12,
    batch=16,
    learning_rate=1e-3,
    pretrained_rate=2e-4,
    cosine=True,
    weight_decay=0.02,
    smoothing=0.05,
    patience=12,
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
RECIPES = {
    "tuned": TUNED,
    "tuned-long": replace(
        TUNED, epochs=120, batch=64, learning_rate=2e-3, patience=None, augment=0.5, fix_statistics=False
    ),
    "hfanet-paper": Recipe(epochs=60, batch=32, learning_rate=1e-3, loss="focal", sampling="macb"),
    "mobres-paper": Recipe(epochs=40, batch=16, learning_rate=1e-3, patience=10),
    "mobres-cpu-1": replace(TUNED, epochs=7, batch=32, pretrained_rate=4e-4, augment=0.25),
    "mobres-cpu-2": replace(
        TUNED, epochs=1, batch=32, learning_rate=3e-4, augment=0.25, freeze_up_to="out_relu", residual_crop=32
    ),
    "field": FIELD,
    "field-teacher": replace(FIELD, epochs=12, batch=64, pretrained_rate=2e-5, mix=0.3, warm_head=True),
    "field-cpu-1": FIELD_CPU,
    "field-cpu-2": replace(FIELD_CPU, epochs=2, feature_weight=0.0),
}


def find_recipe(name: str) -> Recipe:
    """A name, or a JSON file of fields to change in the recipe that its "base" names (by default, tuned)."""
    if name in RECIPES:
        return RECIPES[name]
    if not Path(name).is_file():
        raise UserError(f"the recipe must be a JSON file or one of {', '.join(RECIPES)}; received {name!r}")
    try:
        changes = json.loads(Path(name).read_bytes())
        return replace(RECIPES[changes.pop("base", "tuned")], **changes)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{name} is not a recipe: {error}") from error
