"""One head for paths that were trained apart."""

import time

import keras
import numpy as np
from scipy.optimize import minimize

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.models.blocks import last_maps
from plant_disease.models.store import arrays
from plant_disease.progress import log
from plant_disease.training.batches import Batches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.engine import Engine
from plant_disease.training.linear import Linear, choose_linear, log_losses
from plant_disease.training.start import keras_features

Examples = tuple[np.ndarray, np.ndarray]  # Features and class numbers.


def loss_and_accuracy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    loss = log_losses(logits.astype(float), labels).mean()
    return float(loss), float(np.mean(logits.argmax(1) == labels))


def joined_head(train: Examples, val: Examples, widths: list[int], classes: int) -> tuple[Linear, np.ndarray]:
    """A head for each path by itself, and the weight of each one's logits that gives the least validation loss.

    One head fitted on all features would use only the path that has learnt the training photos by heart.
    """
    seen, unseen = (np.split(features, np.cumsum(widths)[:-1], 1) for features in (train[0], val[0]))
    heads = [choose_linear((a, train[1]), (b, val[1]), classes)[0] for a, b in zip(seen, unseen, strict=True)]
    logits = np.stack([part @ kernel + bias for part, (kernel, bias) in zip(unseen, heads, strict=True)], -1)
    even = np.full(len(heads), 1 / len(heads))
    says = minimize(lambda say: loss_and_accuracy(logits @ say, val[1])[0], even, bounds=[(0, 2)] * len(heads)).x
    kernels, biases = zip(*((say * k, say * b) for say, (k, b) in zip(says, heads, strict=True)), strict=True)
    return (np.concatenate(kernels), np.sum(biases, 0)), says


def join_paths(
    network: keras.Model, card: Card, train: Photos, val: Photos, checkpoint: Checkpoint, engine: Engine
) -> None:
    if checkpoint.has(STATE):
        return
    began = time.monotonic()
    seen, unseen = (Batches(photos, card, 4) for photos in (train, val))
    sides = [(keras_features(network, batches), batches.labels) for batches in (seen, unseen)]
    widths = [grid.shape[-1] for grid in last_maps(network)]
    (kernel, bias), says = joined_head(sides[0], sides[1], widths, len(card.classes))
    network.get_layer("logits").set_weights([kernel, bias])
    scores = [score for features, labels in sides for score in loss_and_accuracy(features @ kernel + bias, labels)]
    row = {"epoch": 1.0} | dict(zip(("loss", "accuracy", "val_loss", "val_accuracy"), scores, strict=True))
    weighed = ", ".join(f"{path} {say:.2f}" for path, say in zip(card.network_paths, says, strict=True))
    log.info(f"Joined the paths ({weighed}): validation {row['val_accuracy']:.1%}")
    for name in (BEST, STATE) if engine.host == 0 else ():
        checkpoint.save(name, arrays(network), Progress(0, time.monotonic() - began, engine.describe(), [row]))
