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
from plant_disease.diagnosis.verdict import Judge
from plant_disease.training.linear import Linear

WANTED_ACCURACY = 0.9  # Among the photos that are diagnosed.
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.5, 0.95
EASY_THRESHOLD = 0.6  # For a model that is right often enough with none.
LAB_ONLY_THRESHOLD = 0.9  # No field photo has checked the confidence of such a class.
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
        return EASY_THRESHOLD
    return float(np.clip(confidence[passing].min(initial=1), LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def fit_thresholds(card: Card, probabilities: np.ndarray, labels: np.ndarray) -> Card:
    """Lab-only classes, and crops whose diseases look alike, get their own thresholds; the others share one."""
    confidence, best = probabilities.max(1), probabilities.argmax(1)
    right, crops = best == labels, Judge(card).crops[best]
    by_crop, kept = {}, np.ones(len(best), bool)
    for crop in sorted(set(crops.tolist()) - {""}):
        if (own := crops == crop).sum() >= ENOUGH_FIELD_PHOTOS:
            by_crop[crop] = round(fit_threshold(confidence[own], right[own]), 4)
            kept &= ~own | (confidence >= by_crop[crop])
    shared = round(fit_threshold(confidence[kept], right[kept]), 4)
    unproven = card.lab_only if card.lab_only != card.classes else []
    own_limits = {
        label: max(by_crop.get(crop, 0), LAB_ONLY_THRESHOLD * (label in unproven))
        for label, crop in zip(card.classes, Judge(card).crops, strict=True)
    }
    higher = {label: limit for label, limit in own_limits.items() if limit > shared}
    return replace(card, min_confidence=shared, min_confidence_by_class=higher)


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
    novelty = max(np.quantile(head.novelty(features[rows]), 0.98) for rows in (chosen, val))
    margin = 1 + 1 / np.sqrt(chosen.sum())  # With few photos, a good one may well lie beyond them all.
    card = fit_thresholds(card, head.probabilities(logits), labels)
    return replace(card, max_novelty=float(novelty * margin + 1e-6)), head
