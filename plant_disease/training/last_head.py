"""A recipe's last stage that takes no steps: it gives the network a new head."""

import time
from collections.abc import Sequence

import keras

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.models.store import Trained, arrays
from plant_disease.progress import log
from plant_disease.training.batches import Batches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.engine import find_engine
from plant_disease.training.join import joined
from plant_disease.training.linear import log_losses
from plant_disease.training.recipe import Start
from plant_disease.training.refit import refit_photos, refitted_head
from plant_disease.training.start import few_of, keras_features


def fit_last_head(
    network: keras.Model,
    card: Card,
    start: Start,
    parents: Sequence[Trained],
    photos: Photos,
    checkpoint: Checkpoint,
    seed: int,
) -> None:
    if checkpoint.has(STATE):
        return
    began, engine, head = time.monotonic(), find_engine(), network.get_layer("logits")
    chosen = (refit_photos if start.refit else few_of)(photos.side("train"), seed)
    sides = (Batches(side, card, 4) for side in (chosen, photos.side("val")))
    train, val = ((keras_features(network, batches), batches.labels) for batches in sides)
    kernel, bias = joined(network, card, parents, train, val) if start.join else head.get_weights()
    if start.refit:
        kernel, bias = refitted_head((kernel, bias), *train)
    head.set_weights([kernel, bias])
    row = {"epoch": 1.0}
    for prefix, (features, labels) in {"": train, "val_": val}.items():
        logits = (features @ kernel + bias).astype(float)
        row[f"{prefix}loss"] = float(log_losses(logits, labels).mean())
        row[f"{prefix}accuracy"] = float((logits.argmax(1) == labels).mean())
    log.info(f"With its new head: validation {row['val_accuracy']:.1%}")
    for name in (BEST, STATE) if engine.host == 0 else ():
        checkpoint.save(name, arrays(network), Progress(0, time.monotonic() - began, engine.describe(), [row]))
