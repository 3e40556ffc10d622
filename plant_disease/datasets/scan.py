"""Turn DATA (class folders, the same under train/val/test, or a CSV) into one table of photos."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from plant_disease.datasets.csv_list import read_list
from plant_disease.datasets.public import CREDITS, dataset_name, leaf_groups
from plant_disease.errors import UserError
from plant_disease.imaging.find import entries, is_photo, photos_under
from plant_disease.labels.names import canonical, fold, plantvillagedoc
from plant_disease.progress import log

COLUMNS = ("path", "label", "split", "group", "dataset")  # An empty split or group means that none was given.
SPLITS = ("train", "val", "test")
SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}

Sources = Sequence[str | os.PathLike[str]]


def split_name(name: str) -> str:
    name = re.sub(r"[ _-]?(set|data|images)$", "", fold(name)) or fold(name)
    return SPLIT_NAMES.get(name, name)


def scan(sources: Sources, subset: str | None = None) -> pd.DataFrame:
    """`subset` keeps one value of the dataset column, or "plantvillagedoc": the HFA-Net paper's 14 classes."""
    photos = pd.concat([scan_one(Path(source)) for source in sources], ignore_index=True)
    if photos.dataset.isin(CREDITS).any() and (photos.dataset.nunique() > 1 or subset):
        photos["label"] = photos.label.map({label: canonical(label) for label in set(photos.label)})
    spellings = {fold(label): label for label in photos.label.value_counts(ascending=True).index}  # The commonest wins.
    photos["label"] = photos.label.map({label: spellings[fold(label)] for label in set(photos.label)})
    if subset:
        names = sorted(set(photos.dataset))
        photos = photos[
            photos.label.isin(plantvillagedoc()) if subset == "plantvillagedoc" else photos.dataset == subset
        ]
        if photos.empty:
            raise UserError(
                f"the data holds no photos of {subset}, only of {', '.join(names)}; `make data` gets the public sets"
            )
    return photos.reset_index(drop=True)


def scan_one(source: Path) -> pd.DataFrame:
    hint = "; `make data` downloads the public sets, and DATA= names others" * (source.parts[:1] == ("data",))
    if not source.exists():
        raise UserError(f"{source} does not exist{hint}")
    if (source / "index.csv").is_file():
        source = source / "index.csv"
    if any((source / name).is_dir() for name in ("plantvillage", "plantdoc")):  # The folder that `make data` fills.
        # Not Plant Disease Expert, which seems to hold altered copies of PlantVillage's photos.
        names = ("plantvillage", "plantdoc", "nonleaf")
        return pd.concat(scan_one(source / name) for name in names if (source / name).is_dir())
    rows = read_list(source, COLUMNS) if source.is_file() else read_folders(source)
    if not rows:
        raise UserError(f"{source} holds no labelled photos: it needs one folder per class, or a CSV list{hint}")
    photos = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).fillna("")
    photos["dataset"] = photos.dataset.map(fold).replace("", dataset_name(source))
    photos["split"] = photos.split.map(split_name)
    if source.is_dir():
        photos["group"] = leaf_groups(photos, source)
    else:  # Two lists may both number their groups from 1.
        photos["group"] = [group and f"{group} in {os.path.realpath(source)}" for group in photos.group]
    if photos.split.any() and (other := ~photos.split.isin(SPLITS)).any():
        found = ", ".join(map(repr, sorted(set(photos.split[other]))[:5]))
        if other.all():
            raise UserError(f"{source}: a split must be train, val or test; found {found}")
        log.info(f"Left out {other.sum():,} rows whose split is not train, val or test ({found}).")
        photos = photos[~other]
    return photos


def subfolders(folder: Path) -> list[Path]:
    here = Path(os.path.realpath(folder))
    found = [Path(entry) for entry in entries(folder) if os.path.isdir(entry)]
    return [path for path in found if not here.is_relative_to(os.path.realpath(path))]  # A link back up is no class.


def loose_photos(folder: Path) -> int:
    return sum(map(is_photo, entries(folder)))


def read_folders(folder: Path, split: str = "") -> list[dict[str, str]]:
    inside = subfolders(folder)
    splits = [path for path in inside if split_name(path.name) in SPLITS and subfolders(path)]
    if splits and not split:
        if others := [path.name for path in inside if path not in splits]:
            log.warning(f"Left out of {folder}, as they hold no class folders of a split: {', '.join(others)}")
        return [row for path in splits for row in read_folders(path, split_name(path.name))]
    if len(inside) == 1 and subfolders(inside[0]) and loose_photos(inside[0]) < len(subfolders(inside[0])):
        return read_folders(inside[0], split)  # A wrapping folder, as archives leave.
    if inside and all(subfolders(path) and not loose_photos(path) for path in inside):
        raise UserError(
            f"the folders in {folder} ({', '.join(path.name for path in inside[:5])}) hold only folders, so the "
            "classes are unclear; name them train, val and test, put photos in class folders, or give a CSV"
        )
    if inside and (loose := loose_photos(folder)):
        log.warning(f"Left out {loose:,} photos that lie directly in {folder}, outside every class folder.")
    return [
        {"path": photo, "label": path.name.strip(), "split": split}
        for path in inside
        for photo in photos_under(path, above=[str(folder)])
    ]
