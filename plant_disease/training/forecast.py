"""How long a recipe will take on this CPU, told before any photo is decoded."""

import time
from dataclasses import replace
from functools import cache

import numpy as np
from keras import ops

from plant_disease.datasets.macb import macb_plan
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.split import SHARES
from plant_disease.diagnosis.card import Card
from plant_disease.evaluation.complexity import gflops, map_values
from plant_disease.models.networks import preset_card
from plant_disease.models.store import build
from plant_disease.progress import log
from plant_disease.training.engine import find_engine
from plant_disease.training.lessons import taught_photos
from plant_disease.training.recipe import Recipe
from plant_disease.training.recipes import cpu_recipe
from plant_disease.training.refit import refit_photos
from plant_disease.training.start import WARM_PHOTOS

LONG_SECONDS = 15 * 60
PASSES = 3  # A step goes forward, back to the feature maps, and back to the weights.
MAP_OPERATIONS = 130  # What writing and reading one number of a feature map costs, in a convolution's operations.


@cache
def convolution_rate(dtype: str) -> float:
    """GFLOPs a second, in the quickest of a few large convolutions."""
    x, kernel, seconds = ops.ones((8, 32, 32, 128), dtype), ops.ones((3, 3, 128, 128), dtype), []
    for _ in range(6):
        began = time.perf_counter()
        ops.convert_to_numpy(ops.conv(x, kernel, padding="same")[0, 0, 0])
        seconds.append(time.perf_counter() - began)
    return 2 * np.prod(x.shape[:3]) * np.prod(kernel.shape) / 1e9 / min(seconds)


def pass_cost(card: Card) -> float:
    """GFLOPs, or as long as they would take, for one photo's way forward."""
    network = build(card)
    return gflops(network) + MAP_OPERATIONS * map_values(network) / 1e9


def expected_seconds(photos: Photos, card: Card, recipe: Recipe) -> float:
    """For the steps and the validation, if no stage stops early. Photos need not have a split yet."""
    card = replace(card, classes=photos.classes)
    unsplit = photos.side("").shuffled(0)
    train = np.r_[photos.side("train").label, unsplit.label[: round(SHARES[0] * len(unsplit))]]
    val, total, teaching = (photos.split == "val").sum() + SHARES[1] * len(unsplit), 0.0, 0.0
    refitted = len(refit_photos(photos.side("train", "").changed(split="train"), 0))
    parts = [(stage.card(card), stage.recipe, stage.teaches) for stage in recipe.stages]
    for preset in {part.objective.lessons for _, part, _ in [*parts, (card, recipe, False)]} - {None}:
        total += len(taught_photos(photos.side("train", ""))) * pass_cost(preset_card(str(preset), card.classes))
    for network, part, teaches in [*parts, (card, recipe, False)]:
        cropped = part.views.residual_crop and network.network_paths == ["residual"]
        cost = pass_cost(network.resized(part.views.residual_crop) if cropped else network)
        count = part.length.epoch_photos or len(macb_plan(train)[0] if part.draw.sampling == "macb" else train)
        read = refitted if part.start.refit else min(WARM_PHOTOS, count)
        steps = read * cost if part.start.head_only else count * (PASSES * cost + teaching)
        total += part.length.epochs * (steps + val * cost)
        teaching = cost if teaches else teaching
    return total / convolution_rate(find_engine().policy.removeprefix("mixed_"))


def roughly(seconds: float) -> str:
    units = {"days": 86400, "hours": 3600, "minutes": 60}
    return next((f"{seconds / size:.0f} {unit}" for unit, size in units.items() if seconds >= 2 * size), "a minute")


def forecast(photos: Photos, card: Card, recipe: Recipe) -> None:
    engine = find_engine()
    if engine.gpu:
        return
    seconds = expected_seconds(photos, card, recipe)
    log.info(f"Expect about {roughly(seconds)} of training on {engine.describe()}.")
    if name := cpu_recipe(card, recipe):
        log.warning(
            f"There is no GPU. The recipe {name} is made for a CPU: "
            f"ask for it with RECIPE={name} after the make target, or --recipe {name}."
        )
    elif seconds > LONG_SECONDS and not recipe.stages:
        log.warning("That is long. Quicker: --head-only (minutes), fewer --epochs, or a GPU.")
    if seconds > LONG_SECONDS:
        log.info("Ctrl-C loses at most a minute: the same command with --resume goes on from there.")
