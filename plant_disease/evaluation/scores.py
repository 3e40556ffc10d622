"""A model's scores, verdicts included, from its features."""

from dataclasses import replace

import numpy as np

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.records import Scores
from plant_disease.diagnosis.verdict import DIAGNOSED, NOT_A_LEAF, UNSURE, Judge
from plant_disease.evaluation.metrics import summary


def scores(probabilities: np.ndarray, verdicts: np.ndarray, labels: np.ndarray) -> Scores:
    right = (probabilities.argmax(1) == labels)[verdicts == DIAGNOSED]
    return replace(
        summary(probabilities, labels),
        diagnosed=float(np.mean(verdicts == DIAGNOSED)),
        unsure=float(np.mean(verdicts == UNSURE)),
        not_a_leaf=float(np.mean(verdicts == NOT_A_LEAF)),
        diagnosed_right=float(right.mean()) if len(right) else None,
    )


def held_out_parts(photos: Photos) -> dict[str, np.ndarray]:
    """Row numbers by "dataset/side"."""
    parts = sorted(photos.rows_by("dataset", "split").items())
    return {f"{dataset}/{side}": rows for (dataset, side), rows in parts if side != "train"}


def held_out_scores(card: Card, head: Head, photos: Photos, features: np.ndarray) -> dict[str, Scores]:
    probabilities, labels = head.probabilities(head.logits(features)), photos.class_numbers(card.classes)
    verdicts = Judge(card).verdicts(probabilities, head.novelty(features))
    return {
        part: scores(probabilities[rows], verdicts[rows], labels[rows]).rounded()
        for part, rows in held_out_parts(photos).items()
    }
