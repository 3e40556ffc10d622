"""Classification measures, on arrays."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, multilabel_confusion_matrix, precision_recall_fscore_support

from plant_disease.diagnosis.records import Scores

BINS = 10


def interval(hits: np.ndarray) -> tuple[float, float]:
    """Wilson's 95% interval for their share."""
    low, high = binomtest(int(np.sum(hits)), len(hits)).proportion_ci(method="wilson")
    return float(low), float(high)


class ClassScores(NamedTuple):
    photos: int
    tp: int
    fp: int
    fn: int
    tn: int
    precision: float
    recall: float
    f1: float
    auc: float | None  # Under the precision-recall curve; None for a class without photos.


def per_class(probabilities: np.ndarray, labels: np.ndarray) -> dict[int, ClassScores]:
    """By number, each class that has photos or was answered."""
    predicted = probabilities.argmax(1)
    met = np.union1d(labels, predicted)
    counts = multilabel_confusion_matrix(labels, predicted, labels=met).tolist()
    rates = np.transpose(
        precision_recall_fscore_support(labels, predicted, labels=met, average=None, zero_division=0)[:3]
    ).tolist()
    found = {}
    for number, ((tn, fp), (fn, tp)), (precision, recall, f1) in zip(met.tolist(), counts, rates, strict=True):
        auc = float(average_precision_score(labels == number, probabilities[:, number])) if tp + fn else None
        found[number] = ClassScores(tp + fn, tp, fp, fn, tn, precision, recall, f1, auc)
    return found


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Mean confidence and accuracy in equal bins of confidence."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": right.astype(float)})
    bins = table.groupby(np.minimum((confidence * BINS).astype(int), BINS - 1))
    return bins.mean().assign(photos=bins.size())


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    bins = reliability(confidence, right)
    return float(np.average((bins.confidence - bins.accuracy).abs(), weights=bins.photos))


def summary(probabilities: np.ndarray, labels: np.ndarray) -> Scores:
    predicted = probabilities.argmax(1)
    right = predicted == labels
    macro = precision_recall_fscore_support(
        labels, predicted, labels=np.unique(labels), average="macro", zero_division=0
    )
    rank = (probabilities >= probabilities[np.arange(len(labels)), labels, None]).sum(1)
    low, high = interval(right)
    precision, recall, f1 = map(float, macro[:3])
    error = calibration_error(probabilities.max(1), right)
    return Scores(len(labels), float(right.mean()), low, high, float(np.mean(rank <= 3)), precision, recall, f1, error)
