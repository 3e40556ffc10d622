"""Classification measures, on arrays."""

import numpy as np
import pandas as pd

BINS = 10


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` trials."""
    z2 = 1.96**2 / count
    reach = np.sqrt(z2 * share * (1 - share) + z2 * z2 / 4)
    return max(0.0, float((share + z2 / 2 - reach) / (1 + z2))), min(1.0, float((share + z2 / 2 + reach) / (1 + z2)))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are true classes."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def rates(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "precision": tp / np.maximum(tp + fp, 1),
        "recall": tp / np.maximum(tp + fn, 1),
        "f1": 2 * tp / np.maximum(2 * tp + fp + fn, 1),
    }


def per_class(matrix: np.ndarray) -> pd.DataFrame:
    tp = np.diag(matrix)
    fp, fn = matrix.sum(0) - tp, matrix.sum(1) - tp
    return pd.DataFrame(
        {"photos": tp + fn, "tp": tp, "fp": fp, "fn": fn, "tn": matrix.sum() - tp - fp - fn, **rates(tp, fp, fn)}
    )


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Mean confidence and accuracy in equal bins of confidence."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": right.astype(float)})
    bins = table.groupby(np.minimum((confidence * BINS).astype(int), BINS - 1))
    return bins.mean().assign(photos=bins.size())


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = reliability(confidence, right)
    return float(np.average((bins.confidence - bins.accuracy).abs(), weights=bins.photos))


def summary(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Macro averages are over the classes that have photos."""
    predicted = probabilities.argmax(1)
    right = predicted == labels
    classes = per_class(confusion(labels, predicted, probabilities.shape[1])).query("photos > 0")
    rank = (probabilities >= probabilities[np.arange(len(labels)), labels, None]).sum(1)
    low, high = interval(right.mean(), len(labels))
    return {
        "photos": len(labels),
        "accuracy": float(right.mean()),
        "accuracy_low": low,
        "accuracy_high": high,
        "top3": float((rank <= 3).mean()),
        **{f"macro_{name}": float(classes[name].mean()) for name in ("precision", "recall", "f1")},
        "calibration_error": calibration_error(probabilities.max(1), right),
    }
