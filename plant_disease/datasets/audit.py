"""What is wrong with a data set, before it is trained on."""

from typing import Any

import pandas as pd

from plant_disease.datasets.duplicates import fingerprint
from plant_disease.datasets.survey import mark_copies, survey
from plant_disease.errors import PhotoError

SIZE = 128


def audit(photos: pd.DataFrame) -> dict[str, Any]:
    """Counts, and the names of only those files that have a problem."""
    results = list(survey(list(photos.path), SIZE, fingerprint, "Reading"))
    failed = {
        path: str(result) for path, result in zip(photos.path, results, strict=True) if isinstance(result, PhotoError)
    }
    photos = mark_copies(photos[~photos.path.isin(failed)], [r for r in results if not isinstance(r, PhotoError)])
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
