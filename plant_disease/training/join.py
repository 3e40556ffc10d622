"""One head for paths that were trained apart."""

import time
from collections.abc import Sequence

import keras
import numpy as np
from scipy.optimize import minimize

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.models.blocks import last_maps
from plant_disease.models.store import Trained, arrays
from plant_disease.progress import log
from plant_disease.training.batches import Batches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.engine import find_engine
from plant_disease.training.linear import Linear, choose_linear, log_losses
from plant_disease.training.start import keras_features

Examples = tuple[np.ndarray, np.ndarray]  # Features and class numbers.


def loss_and_accuracy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    loss = log_losses(logits.astype(float), labels).mean()
    return float(loss), float(np.mean(logits.argmax(1) == labels))


def joined_head(
    train: Examples, val: Examples, widths: list[int], classes: int, trained: Sequence[tuple[int, Linear]] = ()
) -> tuple[Linear, np.ndarray]:
    """A new head for each path by itself, weighed with any `trained` ones (by path) for the least validation loss.

    Returns the sum, and each path's weight. One head fitted on all features would use only the path that has learnt
    the training photos by heart.
    """
    ends = np.cumsum(widths)
    seen, unseen = (np.split(features, ends[:-1], 1) for features in (train[0], val[0]))
    fitted = [choose_linear((a, train[1]), (b, val[1]), classes)[0] for a, b in zip(seen, unseen, strict=True)]
    heads = [*enumerate(fitted), *trained]
    logits = np.stack([unseen[path] @ kernel + bias for path, (kernel, bias) in heads], -1)
    even = np.full(len(heads), 1 / len(heads))
    says = minimize(lambda say: loss_and_accuracy(logits @ say, val[1])[0], even, bounds=[(0, 2)] * len(heads)).x
    kernel, bias = np.zeros((ends[-1], classes), np.float32), np.zeros(classes, np.float32)
    for say, (path, layer) in zip(says, heads, strict=True):
        kernel[ends[path] - widths[path] : ends[path]] += say * layer[0]
        bias += say * layer[1]
    return (kernel, bias), np.bincount([path for path, _ in heads], says)


def trained_heads(card: Card, parents: Sequence[Trained]) -> list[tuple[int, Linear]]:
    """By path, the head of the last model that had it, if that had no other. It has seen every training photo."""
    last = {path: one for one in parents for path in one.card.network_paths}
    return [
        (number, (one.arrays["logits/kernel"], one.arrays["logits/bias"]))
        for number, path in enumerate(card.network_paths)
        if (one := last.get(path)) and (one.card.network_paths, one.card.classes) == ([path], card.classes)
    ]


def join_paths(
    network: keras.Model, card: Card, parents: Sequence[Trained], train: Photos, val: Photos, checkpoint: Checkpoint
) -> None:
    if checkpoint.has(STATE):
        return
    began, engine = time.monotonic(), find_engine()
    seen, unseen = (Batches(photos, card, 4) for photos in (train, val))
    sides = [(keras_features(network, batches), batches.labels) for batches in (seen, unseen)]
    widths = [grid.shape[-1] for grid in last_maps(network)]
    (kernel, bias), says = joined_head(sides[0], sides[1], widths, len(card.classes), trained_heads(card, parents))
    network.get_layer("logits").set_weights([kernel, bias])
    scores = [score for features, labels in sides for score in loss_and_accuracy(features @ kernel + bias, labels)]
    row = {"epoch": 1.0} | dict(zip(("loss", "accuracy", "val_loss", "val_accuracy"), scores, strict=True))
    weighed = ", ".join(f"{path} {say:.2f}" for path, say in zip(card.network_paths, says, strict=True))
    log.info(f"Joined the paths ({weighed}): validation {row['val_accuracy']:.1%}")
    for name in (BEST, STATE) if engine.host == 0 else ():
        checkpoint.save(name, arrays(network), Progress(0, time.monotonic() - began, engine.describe(), [row]))
