"""Turn DATA (class folders, the same under train/val/test, or a CSV) into one list of photos."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from plant_disease.datasets.csv_list import read_list
from plant_disease.datasets.folders import read_folders
from plant_disease.datasets.leaf_map import leaf_groups
from plant_disease.datasets.photos import FIELD, LAB, OTHER, Photos, among, mapped
from plant_disease.datasets.public import PUBLIC, dataset_name, holds_downloads
from plant_disease.datasets.sides import SPLITS, split_name
from plant_disease.errors import UserError
from plant_disease.labels.label import Label
from plant_disease.labels.names import canonical, fold, plantvillagedoc, spelling
from plant_disease.progress import log

Sources = Sequence[str | os.PathLike[str]]


def commonest(names: np.ndarray, form: Callable[[str], str]) -> np.ndarray:
    """Names that have one `form` all become the commonest of them."""
    forms = {name: form(name) for name, _ in Counter(names).most_common()}
    chosen = {same: name for name, same in reversed(forms.items())}
    return mapped(names, lambda name: chosen[forms[name]])


def scan(sources: Sources, subset: str | None = None) -> Photos:
    """`subset` keeps one value of the dataset column, or "plantvillagedoc": the HFA-Net paper's 14 classes."""
    photos = Photos.join(scan_one(Path(source)) for source in sources)
    names, labels = photos.datasets, photos.label
    if set(names) & set(PUBLIC) and (len(names) > 1 or subset):
        labels = mapped(labels, canonical)
    photos = photos.changed(label=commonest(mapped(labels, partial(unicodedata.normalize, "NFC")), spelling))
    if subset:
        photos = (
            photos.of_classes(plantvillagedoc()) if subset == "plantvillagedoc" else photos[photos.dataset == subset]
        )
        if not photos:
            raise UserError(
                f"the data holds no photos of {subset}, only of {', '.join(sorted(names))}; "
                "`make data` gets the public sets"
            )
    return photos


def setting_of(label: str, dataset: str, given: str) -> str:
    if not Label.of(label).leaf:
        return OTHER
    return given if given in (LAB, FIELD) else PUBLIC[dataset].setting if dataset in PUBLIC else FIELD


def scan_one(source: Path) -> Photos:
    hint = "; `make data` downloads the public sets, and DATA= names others" * (source.parts[:1] == ("data",))
    if not source.exists():
        raise UserError(f"{source} does not exist{hint}")
    if (source / "index.csv").is_file():
        source = source / "index.csv"
    if holds_downloads(source):
        folders = (source / name for name, one in PUBLIC.items() if one.joined)
        return Photos.join(scan_one(folder) for folder in folders if folder.is_dir())
    rows = read_list(source) if source.is_file() else read_folders(source)
    if not rows:
        raise UserError(f"{source} holds no labelled photos: it needs one folder per class, or a CSV list{hint}")
    path, label, split, group, dataset, setting = (
        np.array([row.get(name, "") for row in rows], object)
        for name in ("path", "label", "split", "group", "dataset", "setting")
    )
    split, dataset = mapped(split, split_name), mapped(dataset, lambda name: fold(name) or dataset_name(source))
    if (other := ~among(split, ("", *SPLITS))).any():
        found = ", ".join(map(repr, sorted(set(split[other]))[:5]))
        if other.all():
            raise UserError(
                f"{source}: a split must be train, val or test; found {found}. Rename the column if it is no split"
            )
        log.info(f"Left out {other.sum():,} rows whose split is not train, val or test ({found}).")
    settings = list(map(setting_of, label, dataset, mapped(setting, fold), strict=True))
    photos = Photos.of(label, path=path, split=np.where(other, "", split), dataset=dataset, setting=settings)
    if source.is_dir():
        return photos.changed(group=leaf_groups(photos, source))[~other]
    place = os.path.realpath(source)  # Two lists may both number their groups from 1.
    return photos.changed(group=[name and f"{name} in {place}" for name in commonest(group, fold)])[~other]
