"""The named recipes, and recipe files."""

import json
from pathlib import Path
from typing import Any

from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.training.recipe import Recipe, Stage
from plant_disease.training.recipes.common import FIELD, TUNED
from plant_disease.training.recipes.cpu import FIELD_CPU, HFANET_CPU, MOBRES_CPU
from plant_disease.training.recipes.gpu import FIELD_GPU, HFANET_GPU, MOBRES_GPU

RECIPES = {
    "tuned": TUNED,
    "tuned-long": TUNED.changed(
        epochs=120, batch=64, learning_rate=2e-3, patience=None, augment=0.5, fix_statistics=False
    ),
    "hfanet-paper": Recipe().changed(epochs=60, batch=32, loss="focal", sampling="macb"),
    "hfanet-cpu": HFANET_CPU,
    "hfanet-gpu": HFANET_GPU,
    "mobres-paper": Recipe().changed(epochs=40, batch=16, patience=10),
    "mobres-cpu": MOBRES_CPU,
    "mobres-gpu": MOBRES_GPU,
    "field": FIELD,
    "field-teacher": FIELD.changed(epochs=12, batch=64, pretrained_rate=2e-5, mix=0.3, warm_head=True),
    "field-cpu": FIELD_CPU,
    "field-gpu": FIELD_GPU,
}


def cpu_recipe(card: Card, recipe: Recipe) -> str | None:
    """The recipe that suits a CPU better, where this one is a paper's."""
    paper = RECIPES.get(f"{card.architecture}-paper")
    return f"{card.architecture}-cpu" if paper and paper.changed(epochs=recipe.length.epochs) == recipe else None


def from_dict(given: dict[str, Any]) -> Recipe:
    changes = dict(given)
    if "stages" in changes:
        changes["stages"] = tuple(Stage(**one | {"recipe": from_dict(one["recipe"])}) for one in changes["stages"])
    return RECIPES[changes.pop("base", "tuned")].changed(**changes)


def find_recipe(name: str) -> Recipe:
    """A name; a JSON file of fields to change in the recipe that its "base" names (by default, tuned); or a card."""
    if name in RECIPES:
        return RECIPES[name]
    if not Path(name).is_file():
        raise UserError(f"the recipe must be a JSON file or one of {', '.join(RECIPES)}; received {name!r}")
    try:
        given = json.loads(Path(name).read_bytes())
        return from_dict(given["training"]["recipe"] if "training" in given else given)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{name} is not a recipe: {error}") from error
