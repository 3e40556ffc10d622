"""One pass over some photos, and the answers that it gives with any crops named."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.observation import Observation
from plant_disease.imaging.decode import Photo


def looks_at(model: Diagnoser, photos: Iterable[Photo]) -> list[Observation]:
    return [look for look in model.observe_many(photos) if isinstance(look, Observation)]


def diagnosed(model: Diagnoser, looks: list[Observation], crops: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each photo's best class, its confidence, and whether that is a diagnosis."""
    found = [
        model.diagnosis_of([look], crop, 1)
        for look, crop in zip(looks, np.broadcast_to(crops, len(looks)), strict=True)
    ]
    best, confidence, given = zip(
        *((one.label, one.confidence, one.verdict == "diagnosed") for one in found), strict=True
    )
    return np.array(best, object), np.array(confidence), np.array(given)
