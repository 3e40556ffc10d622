"""Make a model's confidence honest, and set the limits of `diagnosed`, on validation photos of the field kind."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.extmath import randomized_svd

from plant_disease.datasets.public import kinds
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head, unit
from plant_disease.training.linear import Linear

WANTED_ACCURACY = 0.9  # Among the photos that are diagnosed.
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.6, 0.95
DIRECTIONS = 64
ENOUGH_FIELD_PHOTOS = 20


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Least log loss. As in Platt scaling the targets hold a little doubt, so easy photos cannot give 100%."""
    doubt = 1 / (len(labels) + 2)
    rows = np.arange(len(labels))
    rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits).argmax(1)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / np.exp(log_temperature), 1)
        return float(-((1 - doubt) * logs[rows, labels] + doubt * logs[rows, rivals]).mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 4), method="bounded").x))


def fit_threshold(confidence: np.ndarray, right: np.ndarray) -> float:
    """The lowest confidence above which enough answers are right.

    A few hundred rights and wrongs are noisy, so each is averaged with its calibrated confidence.
    """
    order = np.argsort(-confidence)
    running = np.cumsum((confidence + right)[order] / 2) / np.arange(1, len(order) + 1)
    passing = order[running >= WANTED_ACCURACY]
    if len(passing) == len(order):
        return LOWEST_THRESHOLD
    return float(np.clip(confidence[passing].min(initial=1), LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def calibrate(card: Card, layer: Linear, photos: pd.DataFrame, features: np.ndarray) -> tuple[Card, Head]:
    """`features` has a row per photo: training rows describe what is familiar, validation rows set the limits."""
    seen = unit(features[photos.split == "train"])
    centre = seen.mean(0)
    basis = randomized_svd(seen - centre, max(1, min(DIRECTIONS, len(seen) // 4, len(centre) // 4)), random_state=0)[
        2
    ].T
    head = Head(*layer, np.array(1, np.float32), centre, np.ascontiguousarray(basis))
    val = (photos.split == "val").to_numpy()
    field = val & (kinds(photos) == "field").to_numpy()
    chosen = field if field.sum() >= ENOUGH_FIELD_PHOTOS else val
    logits, labels = head.logits(features[chosen]), pd.Index(card.classes).get_indexer(photos.label[chosen])
    head = replace(head, temperature=np.array(fit_temperature(logits, labels), np.float32))
    probabilities = head.probabilities(logits)
    novelty = max(np.quantile(head.novelty(features[rows]), 0.98) for rows in (chosen, val))
    card = replace(
        card,
        min_confidence=round(fit_threshold(probabilities.max(1), probabilities.argmax(1) == labels), 4),
        # The fewer the photos, the more likely that a good one lies beyond them all.
        max_novelty=float(novelty * (1 + 1 / np.sqrt(chosen.sum())) + 1e-6),
    )
    return card, head
