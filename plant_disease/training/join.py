"""One head for paths that were trained apart."""

from collections.abc import Sequence

import keras
import numpy as np
from scipy.optimize import minimize

from plant_disease.diagnosis.card import Card
from plant_disease.models.blocks import last_maps
from plant_disease.models.store import Trained
from plant_disease.progress import log
from plant_disease.training.linear import Linear, choose_linear, log_losses

Examples = tuple[np.ndarray, np.ndarray]  # Features and class numbers.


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
    says = minimize(lambda say: log_losses(logits @ say, val[1]).mean(), even, bounds=[(0, 2)] * len(heads)).x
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


def joined(network: keras.Model, card: Card, parents: Sequence[Trained], train: Examples, val: Examples) -> Linear:
    widths = [grid.shape[-1] for grid in last_maps(network)]
    layer, says = joined_head(train, val, widths, len(card.classes), trained_heads(card, parents))
    weighed = ", ".join(f"{path} {say:.2f}" for path, say in zip(card.network_paths, says, strict=True))
    log.info(f"Joined the paths: {weighed}")
    return layer
