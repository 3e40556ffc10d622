"""Labelled photos in folders: [split/][crop/]class/photo, perhaps inside a wrapping folder."""

import os
import re
from itertools import islice
from pathlib import Path

from plant_disease.datasets.sides import SPLITS, split_name
from plant_disease.errors import UserError
from plant_disease.imaging.find import entries, is_photo, photos_under
from plant_disease.labels.crops import is_crop
from plant_disease.labels.label import Label
from plant_disease.labels.names import is_condition, joined
from plant_disease.progress import log


def subfolders(folder: Path) -> list[Path]:
    here = Path(os.path.realpath(folder))
    found = [Path(entry) for entry in entries(folder) if os.path.isdir(entry)]
    return [path for path in found if not here.is_relative_to(os.path.realpath(path))]  # A link back up is no class.


def loose_photos(folder: Path) -> list[str]:
    return [entry.name for entry in entries(folder) if is_photo(entry)]


def has_conditions(folder: Path) -> bool:
    """Whether it is named for a crop, and a subfolder for a condition."""
    return is_crop(folder.name) and any(is_condition(path.name) for path in subfolders(folder))


def is_class(folder: Path) -> bool:
    """Whether it is named for a condition. `Rice Disease/blast` is not."""
    return is_condition(folder.name) and not has_conditions(folder)


def is_deep(folder: Path) -> bool:
    """Whether a folder's photos lie in its subfolders: most of them, or any in a crop's condition folders."""
    if not (inside := subfolders(folder)):
        return False
    loose = 0 if has_conditions(folder) else len(loose_photos(folder))
    if len(inside) == 1 and loose > 1:  # A class, and more of it.
        return False
    below = (photo for path in inside for photo in photos_under(path, above=[str(folder)]))
    return any(islice(below, loose, None))


def is_wrapper(folder: Path, split: str) -> bool:
    """Whether a lone folder is one that an archive left, not the only class of a split or of the non-leaves."""
    return Label.of(folder.name).leaf and not (split and is_class(folder)) and is_deep(folder)


def mixes_health(folder: Path) -> bool:
    """Whether its subfolders are named for both healthy and sick leaves, so that it cannot be one class."""
    return len({Label.of(path.name).healthy for path in subfolders(folder) if is_condition(path.name)}) > 1


def holds_conditions(folder: Path) -> bool:
    """Whether it is named for a crop, and holds more than numbered batches such as day1 or 100CANON."""
    batches = (re.search(r"\d", path.name) and not is_condition(path.name) for path in subfolders(folder))
    return is_crop(folder.name) and not all(batches) and is_deep(folder)


def some(names: list[str]) -> str:
    return ", ".join(names[:5]) + ", ..." * (len(names) > 5)


def crop_folders(folder: Path, inside: list[Path], has_crops: bool) -> list[Path]:
    """Those of `inside` that hold class folders. The others are classes, with whatever subfolders they have."""
    deep = [path for path in inside if is_deep(path)]
    unnamed = [path for path in deep if not is_class(path) or mixes_health(path)]
    if has_crops or any(map(holds_conditions, deep)):
        return unnamed
    mixed = [path for path in unnamed if any(is_condition(below.name) for below in subfolders(path))]
    sided = [path for path in deep if any(split_name(below.name) in SPLITS for below in subfolders(path))]
    if unclear := mixed or sided or (unnamed if unnamed == inside else []):
        raise UserError(
            f"the folders in {folder} ({some([path.name for path in unclear])}) hold folders of their own, so the "
            "classes are unclear; put class folders (as Crop___Condition) directly in it or in train, val and test, "
            "or give a CSV"
        )
    return []


def read_folders(folder: Path, split: str = "", crop: str = "", has_crops: bool = False) -> list[dict[str, str]]:
    """`has_crops` says that the splits hold several crop folders between them, even if this one holds only one."""
    inside = subfolders(folder)
    if inside and (loose := loose_photos(folder)):
        log.warning(f"Left out of {folder}, as they lie outside every class folder ({len(loose):,}): {some(loose)}")
    splits = [path for path in inside if split_name(path.name) in SPLITS and subfolders(path)]
    if splits and not split:
        if others := [path.name for path in inside if path not in splits]:
            log.warning(f"Left out of {folder}, as they hold no class folders of a split: {', '.join(others)}")
        below = [path for side in splits for path in subfolders(side)]
        has_crops = len({path.name for path in below}) > 1 and any(map(holds_conditions, below))
        return [row for path in splits for row in read_folders(path, split_name(path.name), crop, has_crops)]
    if len(inside) == 1 and not (crop or has_crops) and is_wrapper(inside[0], split):
        return read_folders(inside[0], split)
    crops, rows = crop_folders(folder, inside, has_crops), []
    for path in inside:
        if path in crops:
            rows += read_folders(path, split, path.name.strip())
        else:
            label = joined(crop, path.name.strip())
            rows += [{"path": photo, "label": label, "split": split} for photo in photos_under(path, [str(folder)])]
    return rows
