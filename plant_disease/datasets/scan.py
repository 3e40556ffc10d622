"""Turn DATA (class folders, the same under train/val/test, or a CSV) into one table of photos."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from plant_disease.datasets.csv_list import read_list
from plant_disease.datasets.folders import read_folders
from plant_disease.datasets.public import CREDITS, dataset_name, leaf_groups
from plant_disease.datasets.sides import SPLITS, split_name
from plant_disease.errors import UserError
from plant_disease.labels.names import canonical, fold, plantvillagedoc, spelling
from plant_disease.progress import log

COLUMNS = ("path", "label", "split", "group", "dataset")  # An empty split or group means that none was given.

Sources = Sequence[str | os.PathLike[str]]


def commonest(names: pd.Series, form: Callable[[str], str]) -> pd.Series:
    """Names that have one `form` all become the commonest of them."""
    forms = {name: form(name) for name, _ in Counter(names).most_common()}
    chosen = {same: name for name, same in reversed(forms.items())}
    return names.map({name: chosen[same] for name, same in forms.items()})


def scan(sources: Sources, subset: str | None = None) -> pd.DataFrame:
    """`subset` keeps one value of the dataset column, or "plantvillagedoc": the HFA-Net paper's 14 classes."""
    photos = pd.concat([scan_one(Path(source)) for source in sources], ignore_index=True)
    if photos.dataset.isin(CREDITS).any() and (photos.dataset.nunique() > 1 or subset):
        photos["label"] = photos.label.map({label: canonical(label) for label in set(photos.label)})
    photos["label"] = commonest(photos.label.str.normalize("NFC"), spelling)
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
    rows = read_list(source) if source.is_file() else read_folders(source)
    if not rows:
        raise UserError(f"{source} holds no labelled photos: it needs one folder per class, or a CSV list{hint}")
    photos = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object).fillna("")
    photos["dataset"] = photos.dataset.map(fold).replace("", dataset_name(source))
    photos["split"] = photos.split.map(split_name)
    if source.is_dir():
        photos["group"] = leaf_groups(photos, source)
    else:  # Two lists may both number their groups from 1.
        place = os.path.realpath(source)
        photos["group"] = [group and f"{group} in {place}" for group in commonest(photos.group, fold)]
    if (other := ~photos.split.isin(("", *SPLITS))).any():
        found = ", ".join(map(repr, sorted(set(photos.split[other]))[:5]))
        if other.all():
            raise UserError(
                f"{source}: a split must be train, val or test; found {found}. Rename the column if it is no split"
            )
        log.info(f"Left out {other.sum():,} rows whose split is not train, val or test ({found}).")
        photos = photos[~other]
    return photos
