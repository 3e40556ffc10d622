"""A dense layer fitted on fixed features."""

import warnings

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

STRENGTHS = (0.003, 0.01, 0.03, 0.1, 0.3)  # scikit-learn's C: larger is less regularised.

Linear = tuple[np.ndarray, np.ndarray]


def fit_linear(features: np.ndarray, labels: np.ndarray, classes: int, strength: float) -> Linear:
    """Logistic regression on standardised features, with the standardisation folded into the kernel and bias."""
    mean, spread = features.mean(0), features.std(0)
    spread = spread + 0.1 * spread.mean() + 1e-8  # Nearly dead features must not be blown up.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UserWarning)  # That many classes have one photo.
        fitted = LogisticRegression(C=strength, max_iter=150, tol=3e-4).fit((features - mean) / spread, labels)
    weights, offsets = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:
        weights, offsets = np.r_[-weights, weights] / 2, np.r_[-offsets, offsets] / 2
    kernel, bias = np.zeros((len(mean), classes), np.float32), np.full(classes, -30, np.float32)
    kernel[:, fitted.classes_] = weights.T / spread[:, None]
    bias[fitted.classes_] = offsets - mean @ kernel[:, fitted.classes_]
    return kernel, bias


def choose_linear(
    train: tuple[np.ndarray, np.ndarray], val: tuple[np.ndarray, np.ndarray], classes: int
) -> tuple[Linear, float]:
    """Loosen the regularisation for as long as the validation loss falls. Returns the layer and its strength."""
    best: tuple[float, Linear, float] | None = None
    for strength in STRENGTHS:
        kernel, bias = layer = fit_linear(*train, classes, strength)
        loss = -log_softmax(val[0] @ kernel + bias, 1)[np.arange(len(val[1])), val[1]].mean()
        if best and loss >= best[0]:
            break
        best = loss, layer, strength
    assert best
    return best[1:]
