"""One pass over some photos, and the answers that it gives with any crops named."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from plant_disease import Model
from plant_disease.diagnosis.observation import Observation
from plant_disease.imaging.decode import Photo


def observe_all(model: Model, photos: Iterable[Photo]) -> list[Observation]:
    return [observation for observation in model.observe_many(photos) if isinstance(observation, Observation)]


def diagnosed(model: Model, observations: list[Observation], crops: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each photo's best class, its confidence, and whether that is a diagnosis."""
    found = [
        model.diagnosis_of([observation], crop, 1)
        for observation, crop in zip(observations, np.broadcast_to(crops, len(observations)), strict=True)
    ]
    best, confidence, given = zip(
        *((one.label, one.confidence, one.verdict == "diagnosed") for one in found), strict=True
    )
    return np.array(best, object), np.array(confidence), np.array(given)
