"""What is wrong with a data set, before it is trained on."""

from collections import defaultdict
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from plant_disease.datasets.duplicates import components, fingerprint
from plant_disease.datasets.overlaps import SKETCH, gist, overlapping, sketch
from plant_disease.datasets.photos import Photos, varies
from plant_disease.datasets.reading import mark_copies, read_each
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.errors import PhotoError

SIZE = 128  # Enough for copies alone.


@dataclass(frozen=True)
class Audit:
    photos: int
    classes: dict[str, dict[str, int]]  # Photos by class and side.
    extra_copies: int
    unreadable: dict[str, str]  # Errors by path.
    problems: dict[str, list[list[str]]]  # For each kind, the sets of files that have it.

    def to_dict(self) -> dict[str, Any]:
        """What `audit --json` prints."""
        counts = {name: len(sets) for name, sets in self.problems.items()}
        return {
            "photos": self.photos,
            "classes": self.classes,
            "counts": {"unreadable": len(self.unreadable), "extra_copies": self.extra_copies, **counts},
            "unreadable": [{"path": path, "error": error} for path, error in self.unreadable.items()],
            **self.problems,
        }


def examine(photos: Photos, model: Diagnoser | None) -> tuple[Photos, np.ndarray, dict[str, str]]:
    """The readable photos; a number that each shares with its copies and crops; and the others' errors."""

    def traits(rgb: np.ndarray) -> list[np.ndarray]:
        return [fingerprint(rgb), *((gist(model.runner.features(rgb)), sketch(rgb)) if model else ())]

    failed, good, prints, gists = {}, [], [], []
    results = read_each(list(photos.path), model.card.size if model else SIZE, traits, "Reading")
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
        copies, pairs = photos.copies, np.zeros((0, 2), int)
        if gists:
            sketches.flush()
            pairs = overlapping(np.array(gists), np.memmap(sketches, SKETCH, "r"), copies)
    return photos, components(len(photos), copies[pairs])[copies], failed


def audit(photos: Photos, crops: bool = True) -> Audit:
    """Finding `crops` runs the default model."""
    photos, scenes, failed = examine(photos, Diagnoser() if crops else None)
    sided, rows = photos.split != "", np.arange(len(photos))

    def sets(by: np.ndarray, differing: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> list[list[str]]:
        """Of the chosen photos, those that share `by` but not `differing`."""
        found = defaultdict(list)
        for row in rows[chosen][varies(differing[chosen], by[chosen])]:
            found[by[row]].append(photos.path[row])
        return list(found.values())

    problems = {
        "copies": sets(photos.copies, rows),
        "copies_across_splits": sets(photos.copies, photos.split, sided),
        "conflicting_labels": sets(photos.copies, photos.label),
        "groups_across_splits": sets(photos.group, photos.split, sided & (photos.group != "")),
    }
    if crops:
        problems["crops"] = sets(scenes, photos.copies)
        problems["crops_across_splits"] = sets(scenes, photos.split, sided & varies(photos.copies, scenes))
    classes: dict[str, dict[str, int]] = {}
    for (label, side), own in sorted(photos.rows_by("label", "split").items()):
        classes.setdefault(label, {})[side or "unsplit"] = len(own)
    return Audit(len(photos), classes, len(photos) - len(set(photos.copies)), failed, problems)
