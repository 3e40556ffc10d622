"""A new last layer on a fixed backbone. From a model folder this needs LiteRT alone."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from plant_disease.datasets.duplicates import fingerprint
from plant_disease.datasets.record import splits_csv
from plant_disease.datasets.survey import mark_copies, readable, survey
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import BACKBONE, RANGES, SPLITS, WEIGHTS, ModelFolder
from plant_disease.diagnosis.runner import Runner
from plant_disease.errors import UserError, require
from plant_disease.parallel import CORES
from plant_disease.training.finish import conclude, converted
from plant_disease.training.linear import choose_linear, cross_validated_strength, fit_linear, folds
from plant_disease.training.prepare import described, usable_split


def pretrained_files(card: Card, photos: pd.DataFrame) -> dict[str, bytes]:
    require("train", "Starting from a preset", "tensorflow")
    from plant_disease.models.pretrained import load_pretrained
    from plant_disease.models.store import arrays, build

    card = replace(card, classes=["first", "second"])
    model = build(card)
    trained = load_pretrained(model, card)
    if any(layer.weights and layer not in trained for layer in model.layers if layer.name != "logits"):
        raise UserError(
            "this preset is not pretrained throughout, so its head cannot be trained alone; use --from, or dinov2"
        )
    return converted(card, arrays(model), list(photos.path))


def train_head(photos: pd.DataFrame, card: Card, parent: ModelFolder | None, out: Path, seed: int) -> Card:
    started = time.monotonic()
    files = (
        {name: parent.read(name) for name in (BACKBONE, WEIGHTS, RANGES)} if parent else pretrained_files(card, photos)
    )
    runner = Runner(files[BACKBONE], card)
    results = survey(list(photos.path), card.size, lambda rgb: (fingerprint(rgb), runner.features(rgb)), "Reading")
    photos, found = readable(photos, list(results))
    photos = usable_split(mark_copies(photos, [prints for prints, _ in found]), seed)
    features = np.array([found[row][1] for row in photos.index])
    card = described(card, photos)
    labels = pd.Index(card.classes).get_indexer(photos.label)
    train, val = ((features[rows], labels[rows]) for rows in (photos.split == "train", photos.split == "val"))
    if pairs := folds(photos):
        strength = cross_validated_strength(features, labels, len(card.classes), pairs)
        layer = fit_linear(*train, len(card.classes), strength)
    else:
        layer, strength = choose_linear(train, val, len(card.classes))
    run = {
        "recipe": "head-only",
        "regularisation": strength,
        "folds": len(pairs),
        "seconds": round(time.monotonic() - started),
        "hardware": f"{CORES} CPU cores",
    }
    card = replace(card, training=card.training | run)
    return conclude(out, card, layer, photos, features, {**files, SPLITS: splits_csv(photos)})
