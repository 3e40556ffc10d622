"""A new last layer on a fixed backbone. From a model folder this needs LiteRT alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plant_disease.datasets.duplicates import fingerprint
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.reading import mark_copies, read_each, readable
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import BACKBONE, QUICK, RANGES, WEIGHTS
from plant_disease.diagnosis.runner import Runner
from plant_disease.errors import UserError, require
from plant_disease.parallel import CORES
from plant_disease.training.finish import converted
from plant_disease.training.linear import Linear, fit_split
from plant_disease.training.plan import Plan


def backbone_files(plan: Plan, photos: Photos) -> dict[str, bytes]:
    """The parent's, or those of a preset with its published weights."""
    if plan.parent:
        names = (BACKBONE, WEIGHTS, RANGES, *plan.parent.card.checksums.keys() & {QUICK})
        return {name: plan.parent.read(name) for name in names}
    require("train", "Starting from a preset", "tensorflow")
    from plant_disease.models.store import arrays, build, load_pretrained

    card = replace(plan.card, classes=["first", "second"])
    model = build(card)
    trained = load_pretrained(model, card)
    if any(layer.weights and layer not in trained for layer in model.layers if layer.name != "logits"):
        raise UserError(
            "this preset is not pretrained throughout, so its head cannot be trained alone; use --from, or dinov2"
        )
    return converted(card, arrays(model), list(photos.path))


def read_features(
    photos: Photos,
    card: Card,
    files: dict[str, bytes],
    features_in: Callable[[Runner, np.ndarray], np.ndarray] = Runner.features,
) -> tuple[Photos, Callable[[Photos], np.ndarray]]:
    """The readable photos with their copies marked, and a way to the features of any of them."""
    runner = Runner(files[BACKBONE], card, files.get(QUICK))
    results = read_each(
        list(photos.path), card.size, lambda rgb: (fingerprint(rgb), features_in(runner, rgb)), "Reading"
    )
    photos, found = readable(photos, list(results))
    prints, features = zip(*found, strict=True)
    by_path = dict(zip(photos.path, features, strict=True))
    return mark_copies(photos, prints), lambda some: np.array([by_path[path] for path in some.path])


def fit_head(card: Card, photos: Photos, features: np.ndarray) -> tuple[Card, Linear]:
    layer, strength, folds = fit_split(photos, features, card.classes)
    return card.noting(regularisation=strength, folds=folds, hardware=f"{CORES} CPU cores"), layer
