"""Held-out field photos as a survey sees them, by source and crop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from experiments.common.aside import ELSEWHERE, set_aside
from experiments.common.setting import Setting
from plant_disease import Model
from plant_disease.datasets.photos import Photos, among, mapped
from plant_disease.diagnosis.observation import Observation
from plant_disease.labels.label import Label
from plant_disease.survey.leaf import Leaf, leaves_of
from plant_disease.survey.shot import Shot

KNOWN, NEW = "known sources", "new sources"


class Walk(NamedTuple):
    source: str
    kind: str  # KNOWN if the model was trained on other photos of this source.
    labels: np.ndarray
    observations: list[Observation]

    @property
    def crops(self) -> np.ndarray:
        return mapped(self.labels, lambda label: Label.of(label).crop)

    def of_crop(self, crop: str) -> Walk:
        rows = np.flatnonzero(self.crops == crop)
        return Walk(
            f"{self.source}, {crop.lower()}", self.kind, self.labels[rows], [self.observations[i] for i in rows]
        )

    def leaves(self, model: Model, crop: str | None) -> list[Leaf]:
        shots, features = (
            [Shot(one.path or "", "") for one in self.observations],
            [one.features for one in self.observations],
        )
        diagnoses = [model.diagnosis_of([one], crop, 1) for one in self.observations]
        return leaves_of(model, crop, shots, diagnoses, np.array(features), range(len(shots)))


def held_out(setting: Setting) -> list[Photos]:
    """The test photos of DATA and of A, and the rows of A's index.csv whose split is `elsewhere`."""
    tables = [setting.unseen(name, "field").side("test") for name in ("all", setting.a) if name]
    tables = [table[table.dataset != "plantvillage"] for table in tables]
    return [*tables, set_aside(setting, ELSEWHERE)]


def walks(model: Model, photos: Photos) -> Iterator[Walk]:
    photos = photos[among(photos.label, [label for label in model.classes if Label.of(label).crop])]
    for source, rows in photos.rows_by("dataset").items():
        pairs = zip(photos.label[rows], model.observe_many(photos.path[rows]), strict=True)
        labels, observations = zip(*((label, one) for label, one in pairs if isinstance(one, Observation)), strict=True)
        trained = model.card.training.photos.get(source, {}).get("train")
        yield Walk(source, KNOWN if trained else NEW, np.array(labels, object), list(observations))
