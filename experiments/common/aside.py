"""Photos that no shipped model trains on: the rows of A's index.csv whose split is not train, val or test."""

import csv
from pathlib import Path

import numpy as np

from experiments.common.setting import Setting
from plant_disease.datasets.csv_list import read_list
from plant_disease.datasets.photos import Photos

ELSEWHERE, UNKNOWN_CROP, UNKNOWN_DISEASE = "elsewhere", "unknown-crop", "unknown-disease"


def set_aside(setting: Setting, split: str) -> Photos:
    index = Path(setting.a, "index.csv")
    rows = [row for row in read_list(index) if row.get("split") == split] if setting.a and index.is_file() else []
    return Photos.of(**{name: [row.get(name, "") for row in rows] for name in ("label", "path", "dataset", "group")})


def unused(photos: Photos) -> np.ndarray:
    """The half that no choice of recipe, limit or constant has seen. The files are named by their content's hash."""
    return np.array([Path(path).stem[-1] in "13579bdf" for path in photos.path], bool)


def as_list(photos: Photos, path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        paths = (Path(one).resolve() for one in photos.path)
        csv.writer(file).writerows([("path", "label", "group"), *zip(paths, photos.label, photos.group, strict=True)])
    return path
