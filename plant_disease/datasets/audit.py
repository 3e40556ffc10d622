"""What is wrong with a data set, before it is trained on."""

from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from plant_disease.datasets.duplicates import components, fingerprint
from plant_disease.datasets.overlaps import SKETCH, gist, overlapping, sketch
from plant_disease.datasets.survey import mark_copies, survey
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.errors import PhotoError

SIZE = 128  # Enough for copies alone.


def examine(photos: pd.DataFrame, model: Diagnoser | None) -> tuple[pd.DataFrame, dict[str, str]]:
    """The readable photos, and the others' errors. A photo shares its `scene` number with its copies and crops."""

    def look(rgb: np.ndarray) -> list[np.ndarray]:
        return [fingerprint(rgb), *((gist(model.runner.features(rgb)), sketch(rgb)) if model else ())]

    failed, good, prints, gists = {}, [], [], []
    results = survey(list(photos.path), model.card.size if model else SIZE, look, "Reading")
    with TemporaryFile() as sketches:  # 47 kB a photo, so not in memory.
        for path, result in zip(photos.path, results, strict=True):
            good.append(not isinstance(result, PhotoError))
            if isinstance(result, PhotoError):
                failed[path] = str(result)
                continue
            prints.append(result[0])
            if model:
                gists.append(result[1])
                sketches.write(result[2].tobytes())
        photos = mark_copies(photos[good], prints)
        copies, pairs = photos.copies.to_numpy(), np.zeros((0, 2), int)
        if gists:
            sketches.flush()
            pairs = overlapping(np.array(gists), np.memmap(sketches, SKETCH, "r"), copies)
    return photos.assign(scene=components(len(photos), copies[pairs])[copies]), failed


def audit(photos: pd.DataFrame, crops: bool = True) -> dict[str, Any]:
    """Counts, and the names of only those files that have a problem. Finding `crops` runs the default model."""
    photos, failed = examine(photos, Diagnoser() if crops else None)
    copied = photos[photos.copies.duplicated(keep=False)]

    def sets(table: pd.DataFrame, by: str, differing: str | None = None) -> list[list[str]]:
        if differing:
            table = table[table.groupby(by)[differing].transform("nunique") > 1]
        return table.groupby(by, sort=False).path.agg(list).tolist()

    found = {
        "copies": sets(copied, "copies"),
        "copies_across_splits": sets(copied[copied.split != ""], "copies", "split"),
        "conflicting_labels": sets(copied, "copies", "label"),
        "groups_across_splits": sets(photos[(photos.group != "") & (photos.split != "")], "group", "split"),
    }
    if crops:
        cropped = photos[photos.groupby("scene").copies.transform("nunique") > 1]
        found["crops"] = sets(cropped, "scene")
        found["crops_across_splits"] = sets(cropped[cropped.split != ""], "scene", "split")
    classes: dict[str, dict[str, int]] = {}
    for (label, side), count in photos.groupby(["label", "split"]).size().items():
        classes.setdefault(label, {})[side or "unsplit"] = count
    counts = {name: len(listed) for name, listed in found.items()}
    return {
        "photos": len(photos),
        "classes": classes,
        "counts": {"unreadable": len(failed), "extra_copies": int(photos.copies.duplicated().sum()), **counts},
        "unreadable": [{"path": path, "error": error} for path, error in failed.items()],
        **found,
    }
