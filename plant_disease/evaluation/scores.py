"""A model's scores, verdicts included, from its features."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from plant_disease.datasets.photos import FIELD, Photos, mapped
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.records import CropRecord, Scores
from plant_disease.diagnosis.verdict import DIAGNOSED, NOT_A_LEAF, UNSURE, Judge
from plant_disease.evaluation.metrics import summary
from plant_disease.labels.crops import crops_of
from plant_disease.labels.label import Label

Scorer = Callable[[np.ndarray], Scores]  # The scores of any rows of some photos.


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


def scorer(card: Card, head: Head, photos: Photos, features: np.ndarray, blemish: Any = 0) -> Scorer:
    probabilities, labels = head.probabilities(head.logits(features)), photos.class_numbers(card.classes)
    verdicts = Judge(card).verdicts(probabilities, head.novelty(features), blemish=blemish)
    return lambda rows: scores(probabilities[rows], verdicts[rows], labels[rows]).rounded()


def held_out_scores(photos: Photos, scores_of: Scorer) -> dict[str, Scores]:
    return {part: scores_of(rows) for part, rows in held_out_parts(photos).items()}


def crop_records(card: Card, photos: Photos, scores_of: Scorer) -> dict[str, CropRecord]:
    """`photos` hold at least one training photo of each data set and class."""
    crops = mapped(photos.label, lambda one: Label.of(one).crop)
    field, found = photos.setting == FIELD, {}
    for crop in crops_of(card.classes):
        train, test = ((crops == crop) & (photos.split == side) for side in ("train", "test"))
        test = test & field if (test & field).any() else test
        sources = sorted(set(photos.dataset[train]))
        found[crop] = CropRecord(
            sources, len(set(photos.dataset[train & field])), scores_of(test) if test.any() else None
        )
    return found
