"""What is known of each public data set, in one table."""

import os
from dataclasses import dataclass
from pathlib import Path

from plant_disease.datasets.photos import FIELD, LAB
from plant_disease.labels.names import key


@dataclass(frozen=True)
class Repository:
    url: str
    commit: str
    paths: dict[str, str]  # Their folders and files, to ours.
    batch: int  # Files to a request.


@dataclass(frozen=True)
class PublicSet:
    credit: str
    setting: str = FIELD
    home: Repository | str | None = None  # Text says where a person can get it.
    joined: bool = True  # Whether the folder that `download` fills means this set too.


PUBLIC = {
    "plantvillage": PublicSet(
        "PlantVillage: Hughes and Salathé 2015, github.com/spMohanty/PlantVillage-Dataset, CC BY-SA 3.0",
        LAB,
        Repository(
            "https://github.com/spMohanty/PlantVillage-Dataset",
            "40789680ba2e6382608dba47b397688fcbd0d04a",
            {"raw/color": "", "leaf-map.json": "leaf-map.json"},
            2000,
        ),
    ),
    "plantdoc": PublicSet(
        "PlantDoc: Singh et al. 2020, github.com/pratikkayal/PlantDoc-Dataset, CC BY 4.0",
        FIELD,
        Repository(
            "https://github.com/pratikkayal/PlantDoc-Dataset",
            "5467f6012d78d1c446145d5f582da6096f852ae8",
            {"train": "train", "test": "test"},
            250,
        ),
    ),
    "nonleaf": PublicSet("ImageNet: Deng et al. 2009, copyright with the photographers"),
    "plant_disease_expert": PublicSet(  # Not joined: it seems to hold altered copies of PlantVillage's photos.
        "Plant Disease Expert, on Kaggle", LAB, "Plant Disease Expert (kaggle.com; needs a login)", joined=False
    ),
}
# A folder of this name may as well hold a user's own photos, so it gets no credit by its name.
BY_HAND = {"sugarcane": "the Sugarcane Leaf Disease Dataset (doi.org/10.17632/9424skmnrk.1; needs a browser)"}


def by_hand() -> dict[str, str]:
    """Where to get the sets that cannot be downloaded."""
    return {name: one.home for name, one in PUBLIC.items() if isinstance(one.home, str)} | BY_HAND


def repositories() -> dict[str, Repository]:
    return {name: one.home for name, one in PUBLIC.items() if isinstance(one.home, Repository)}


def holds_downloads(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in repositories())


def dataset_name(source: Path) -> str:
    """A public set's name when the path ends in its folder or its repository's, else the source's own name."""
    path = Path(os.path.abspath(source))
    ending = [part for part in path.parts if part not in ("raw", "color", "Image Data base")][-1]
    return next(
        (name for name in PUBLIC if key(ending).removesuffix("master").removesuffix("dataset") == key(name)), path.stem
    )
