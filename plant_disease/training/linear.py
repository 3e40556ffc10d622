"""A dense layer fitted on fixed features."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from plant_disease.datasets.photos import Photos, among
from plant_disease.datasets.split import families

STRENGTHS = (0.003, 0.01, 0.03, 0.1, 0.3)  # One over the penalty: larger is less regularised.
RULED_OUT = -30  # Added to a logit, it leaves the class no probability to speak of.
SHRINKAGE = 0.67  # Of a discriminant's covariance, towards a sphere.
FOLDS = 5
ENOUGH_VALIDATION = 100  # With fewer validation photos, the training photos take turns at being held out.

Linear = tuple[np.ndarray, np.ndarray]
BLAS = ThreadpoolController()


def one_blas_thread() -> Any:
    """For a solver. NumPy and SciPy each bring a BLAS, and where their calls take turns, the two pools spin."""
    return BLAS.limit(limits=1, user_api="blas")


def fit_linear(features: np.ndarray, labels: np.ndarray, classes: int, strength: float) -> Linear:
    return layer_from(LogisticRegression(alpha=1 / strength, max_iter=150, tol=3e-4), features, labels, classes)


def fit_discriminant(features: np.ndarray, labels: np.ndarray, classes: int) -> Linear:
    """From each class's mean and one covariance, with every class as likely as any other."""
    found = len(set(labels))
    solver = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE, priors=np.full(found, 1 / found))
    return layer_from(solver, features, labels, classes)


def layer_from(solver: Any, features: np.ndarray, labels: np.ndarray, classes: int) -> Linear:
    """Fitted on standardised features, with the standardisation folded into the kernel and bias."""
    mean, spread = features.mean(0), features.std(0)
    # Nearly dead features must not be blown up, nor differences that storing the weights in float16 would swamp.
    spread = spread + max(0.1 * spread.mean(), 0.01 * np.abs(mean).mean(), 1e-4)
    with warnings.catch_warnings(), one_blas_thread():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)  # That many classes have one photo.
        fitted = solver.fit((features - mean) / spread, labels)
    weights, offsets = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:
        weights, offsets = np.r_[-weights, weights] / 2, np.r_[-offsets, offsets] / 2
    kernel, bias = np.zeros((len(mean), classes), np.float32), np.full(classes, RULED_OUT, np.float32)
    kernel[:, fitted.classes_] = weights.T / spread[:, None]
    bias[fitted.classes_] = offsets - mean @ kernel[:, fitted.classes_]
    return kernel, bias


def loosened[Fitted](attempt: Callable[[float], tuple[float, Fitted]]) -> tuple[Fitted, float]:
    """Loosen the regularisation for as long as `attempt`'s loss falls. Returns what it fitted, and the strength."""
    best: tuple[float, Fitted, float] | None = None
    for strength in STRENGTHS:
        loss, fitted = attempt(strength)
        if best and loss >= best[0]:
            break
        best = loss, fitted, strength
    assert best
    return best[1:]


def log_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.asarray(-log_softmax(logits, 1)[np.arange(len(labels)), labels])


def losses(layer: Linear, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return log_losses(features @ layer[0] + layer[1], labels)


def choose_linear(
    train: tuple[np.ndarray, np.ndarray], val: tuple[np.ndarray, np.ndarray], classes: int
) -> tuple[Linear, float]:
    """The layer with the least validation loss, and its strength."""

    def attempt(strength: float) -> tuple[float, Linear]:
        layer = fit_linear(*train, classes, strength)
        return losses(layer, *val).mean(), layer

    return loosened(attempt)


def dealt_folds(photos: Photos, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Masks of rows to fit on and to check on, over all but the test photos.

    Copies and photos of one leaf stay on one side. A photo is not checked where its class is not fitted.
    """
    usable, family = photos.split != "test", families(photos)
    by_class = pd.unique(family[usable][np.argsort(photos.label[usable], kind="stable")])
    fold = pd.Index(by_class).get_indexer(family) % count
    fitted = [usable & (fold != i) for i in range(count)]
    pairs = [(fit, usable & ~fit & among(photos.label, photos.label[fit])) for fit in fitted]
    return [(fit, held) for fit, held in pairs if held.any()]


def folds(photos: Photos) -> list[tuple[np.ndarray, np.ndarray]]:
    """Those for a new head; none if validation alone is enough."""
    if (photos.split == "val").sum() >= ENOUGH_VALIDATION:
        return []
    return [(fit, held) for fit, held in dealt_folds(photos, FOLDS) if len(set(photos.label[fit])) > 1]


def cross_validated_strength(
    features: np.ndarray, labels: np.ndarray, classes: int, pairs: list[tuple[np.ndarray, np.ndarray]]
) -> float:
    def attempt(strength: float) -> tuple[float, None]:
        layers = (fit_linear(features[fit], labels[fit], classes, strength) for fit, _ in pairs)
        found = (losses(layer, features[held], labels[held]) for layer, (_, held) in zip(layers, pairs, strict=True))
        return sum(part.sum() for part in found), None

    return loosened(attempt)[1]


def fit_split(photos: Photos, features: np.ndarray, classes: list[str]) -> tuple[Linear, float, int]:
    """The layer of the training photos, its strength, and how many folds chose that: 0 if validation alone did."""
    labels = photos.class_numbers(classes)
    train, val = ((features[rows], labels[rows]) for rows in (photos.split == "train", photos.split == "val"))
    if pairs := folds(photos):
        strength = cross_validated_strength(features, labels, len(classes), pairs)
        return fit_linear(*train, len(classes), strength), strength, len(pairs)
    return *choose_linear(train, val, len(classes)), 0
