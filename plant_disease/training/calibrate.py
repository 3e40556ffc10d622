"""Make a model's confidence honest, and set the limits of `diagnosed`, on validation photos of the field kind."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.extmath import randomized_svd

from plant_disease.datasets.photos import FIELD, LAB, Photos, among
from plant_disease.datasets.public import PUBLIC
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head, unit
from plant_disease.diagnosis.verdict import Judge
from plant_disease.evaluation.metrics import summary
from plant_disease.survey.error_rates import count_errors
from plant_disease.training.caution import at_least, photo_limits, wary
from plant_disease.training.linear import ENOUGH_VALIDATION, Linear, fit_linear, folds, one_blas_thread

WANTED_ACCURACY = 0.9  # Among the photos that are diagnosed,
WANTED_OF_MANY = 0.92  # or this in a model of several sources, which is meant for yet others.
LOWEST_THRESHOLD, HIGHEST_THRESHOLD = 0.5, 0.95
EASY_THRESHOLD = 0.6  # For a model that is right often enough with none.
LAB_ONLY_THRESHOLD = 0.9  # No field photo has checked the confidence of such a class.
FEW_PHOTOS_THRESHOLD = 0.8  # Too few photos have checked the confidence to trust a lower one.
UNTAUGHT_CLASSES = 8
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


def fit_threshold(confidence: np.ndarray, right: np.ndarray, wanted: float = WANTED_ACCURACY) -> float:
    """The lowest confidence above which enough answers are right.

    A few hundred rights and wrongs are noisy, so each is averaged with its calibrated confidence.
    """
    order = np.argsort(-confidence)
    running = np.cumsum((confidence + right)[order] / 2) / np.arange(1, len(order) + 1)
    passing = order[running >= wanted]
    if len(passing) == len(order):
        return EASY_THRESHOLD
    return float(np.clip(confidence[passing].min(initial=1), LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def fit_thresholds(card: Card, probabilities: np.ndarray, labels: np.ndarray, wanted: float = WANTED_ACCURACY) -> Card:
    """Lab-only classes, and crops whose diseases look alike, get higher thresholds than the one that all share."""
    confidence, best = probabilities.max(1), probabilities.argmax(1)
    right, crops = best == labels, Judge(card).crops[best]
    by_crop = {
        crop: round(fit_threshold(confidence[own], right[own], wanted), 4)
        for crop in set(crops.tolist()) - {""}
        if (own := crops == crop).sum() >= ENOUGH_FIELD_PHOTOS
    }
    shared = round(fit_threshold(confidence, right, wanted), 4)
    unproven = card.lab_only if card.lab_only != card.classes else []
    own_limits = {
        label: max(by_crop.get(crop, 0), LAB_ONLY_THRESHOLD * (label in unproven))
        for label, crop in zip(card.classes, Judge(card).crops, strict=True)
    }
    higher = {label: limit for label, limit in own_limits.items() if limit > shared}
    return replace(card, min_confidence=shared, min_confidence_by_class=higher)


def harder_sources(sources: np.ndarray, right: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those of `rows` whose sources score under the mean, if they are enough. A new source is at best like them.

    Validation photos share their source's camera, so the easy sources would set limits that only they can meet.
    """
    scores = {name: right[rows & (sources == name)].mean() for name in set(sources[rows])}
    harder = rows & among(sources, [name for name, score in scores.items() if score <= right[rows].mean()])
    return harder if harder.sum() >= ENOUGH_VALIDATION else rows


def familiar(layer: Linear, features: np.ndarray) -> Head:
    """An uncalibrated head, to which photos with these features are familiar."""
    seen = unit(features)
    centre, directions = seen.mean(0), max(1, min(DIRECTIONS, len(seen) // 4, seen.shape[1] // 4))
    with one_blas_thread():
        basis = randomized_svd(seen - centre, directions, random_state=0)[2].T
    return Head(*layer, np.array(1, np.float32), centre, np.ascontiguousarray(basis))


def calibrate(card: Card, layer: Linear, photos: Photos, features: np.ndarray) -> tuple[Card, Head]:
    """`features` has a row per photo: training rows describe what is familiar, validation rows set the limits.

    Where the card records `folds`, the layer was fitted on fixed features, and cross-validation sets them instead.
    """
    labels, train, val = photos.class_numbers(card.classes), photos.split == "train", photos.split == "val"
    head = familiar(layer, features[train])
    trials = [(head, train, val)]
    if crossed := bool(card.training.folds):
        assert card.training.regularisation
        refit = partial(fit_linear, classes=len(card.classes), strength=card.training.regularisation)
        trials = [
            (familiar(refit(features[fit], labels[fit]), features[fit]), fit, held) for fit, held in folds(photos)
        ]
    rows = np.concatenate([np.flatnonzero(held) for _, _, held in trials])
    logits = np.concatenate([one.logits(features[held]) for one, _, held in trials])
    novelty = np.concatenate([one.novelty(features[held]) for one, _, held in trials])
    truth, field = labels[rows], photos.setting[rows] == FIELD
    chosen = field if field.sum() >= ENOUGH_FIELD_PHOTOS else np.ones(len(rows), bool)
    counted = chosen
    chosen = harder_sources(photos.dataset[rows], logits.argmax(1) == truth, chosen)
    head = replace(head, temperature=np.array(fit_temperature(logits[chosen], truth[chosen]), np.float32))
    probabilities = head.probabilities(logits)
    margin = 1 + 1 / np.sqrt(chosen.sum())  # With few photos, a good one may well lie beyond them all.
    limit = max(np.quantile(novelty[chosen], 0.98), np.quantile(novelty, 0.98)) * margin + 1e-6
    wanted = WANTED_OF_MANY if len(set(photos.dataset[rows][field])) > 1 else WANTED_ACCURACY
    card = replace(fit_thresholds(card, probabilities[chosen], truth[chosen], wanted), max_novelty=float(limit))
    card = replace(card, error_counts=count_errors(card, probabilities[counted], truth[counted]))
    if crossed:
        card = card.noting(cross_validation=summary(probabilities, truth).rounded())
    if len(rows) < ENOUGH_VALIDATION:
        card = at_least(card, FEW_PHOTOS_THRESHOLD)
    if any(PUBLIC[name].setting == LAB for name in photos.datasets if name in PUBLIC):  # So it is not a user's own.
        return card, head

    # Each disease in turn stands for one that the model was never taught: its logit and its training photos go.
    tried = np.flatnonzero(Judge(card).sick & np.isin(range(len(card.classes)), truth))[:UNTAUGHT_CLASSES]
    untaught = [
        (
            head.probabilities(np.delete(one.logits(features[own]), label, 1)).max(1),
            familiar(layer, features[fit & (labels != label)]).novelty(features[own]),
        )
        for label in tried
        for one, fit, held in trials
        if (own := held & (labels == label)).any()
    ]
    if untaught:
        card = wary(card, np.array([probabilities.max(1), novelty]), np.concatenate(untaught, 1))
    return replace(card, photo_limits=photo_limits(card, photos[train])), head
