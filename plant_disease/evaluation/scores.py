"""A model's scores, verdicts included, from its features."""

from typing import Any

import numpy as np
import pandas as pd

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.verdict import DIAGNOSED, VERDICTS, Judge
from plant_disease.evaluation.metrics import summary


def scores(probabilities: np.ndarray, verdicts: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    right = (probabilities.argmax(1) == labels)[verdicts == DIAGNOSED]
    return {
        **summary(probabilities, labels),
        **{name: float((verdicts == code).mean()) for code, name in enumerate(VERDICTS)},
        "diagnosed_right": float(right.mean()) if len(right) else None,
    }


def held_out_scores(card: Card, head: Head, photos: pd.DataFrame, features: np.ndarray) -> dict[str, Any]:
    """Keyed by "dataset/split"."""
    probabilities = head.probabilities(head.logits(features))
    verdicts = Judge(card).verdicts(probabilities, head.novelty(features))
    labels = pd.Index(card.classes).get_indexer(photos.label)
    return {
        f"{dataset}/{side}": {
            name: value and round(value, 4)
            for name, value in scores(probabilities[rows], verdicts[rows], labels[rows]).items()
        }
        for (dataset, side), rows in photos.groupby(["dataset", "split"]).indices.items()
        if side != "train"
    }
