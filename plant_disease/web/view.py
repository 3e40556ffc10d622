"""What the page needs for one plant, in one round trip. static/engine.js describes it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from plant_disease.api import Model
from plant_disease.errors import PhotoError
from plant_disease.explain.cams import resized
from plant_disease.explain.methods import Viewed, explain_together, viewed
from plant_disease.imaging.inline import jpeg_url
from plant_disease.labels.label import display
from plant_disease.labels.notes import note_on

HEAT_SIDE = 56


def levels(values: np.ndarray) -> list[int]:
    """A map as a flat square, from 0 for no evidence to 255 for its strongest."""
    small = resized(values, (HEAT_SIDE, HEAT_SIDE)).clip(0).ravel()
    return list((255 * small / max(small.max(), 1e-12)).astype(int).tolist())


def view(model: Model, photos: Iterable[tuple[str, bytes]], crop: str | None) -> dict[str, Any]:
    """`photos` are names and contents. One that cannot be read gets its error, and the others their answer."""
    each: list[dict[str, Any]] = []
    passed: list[Viewed] = []
    for name, content in photos:
        try:
            passed.append(viewed(model, content, name))
            each.append({})
        except PhotoError as error:
            each.append({"error": str(error)})
    if not passed:
        return {"answer": None, "classes": {}, "photos": each}
    found, explanations = explain_together(model, passed, crop)
    for i, (own, shown) in enumerate(zip([one for one in each if not one], explanations, strict=True)):
        (values,) = shown.maps.values()
        no_leaf = shown.diagnosis.verdict == "not_a_leaf" != found.verdict
        own["uncounted"] = found.uncounted.get(i, "left_out" if no_leaf else None)
        own.update(heat=levels(values), explained=shown.label, preview=jpeg_url(shown.photo))
    labels = {candidate.label for one in (found, *found.photos) for candidate in one.top}
    classes = {label: {"name": display(label), "note": note_on(label)} for label in labels}
    return {"answer": found.to_dict(), "classes": classes, "photos": each}
