"""What is known about the public data sets: names, credits, which were shot in a lab, and PlantVillage's leaves."""

import json
import os
from pathlib import Path

import pandas as pd

from plant_disease.labels.names import is_leaf, key

CREDITS = {
    "plantvillage": "PlantVillage: Hughes and Salathé 2015, github.com/spMohanty/PlantVillage-Dataset, CC BY-SA 3.0",
    "plantdoc": "PlantDoc: Singh et al. 2020, github.com/pratikkayal/PlantDoc-Dataset, CC BY 4.0",
    "nonleaf": "ImageNet: Deng et al. 2009, copyright with the photographers",
    "plant_disease_expert": "Plant Disease Expert, on Kaggle",
}
LAB = ("plantvillage", "plant_disease_expert")
MAP_CLASSES = {"Apple_Frogeye Spot": "Apple___Black_rot"}  # Where leaf-map.json has another name than the folder.


def dataset_name(source: Path) -> str:
    """A public set's name when the path ends in its folder or its repository's, else the source's own name."""
    path = Path(os.path.abspath(source))
    ending = [part for part in path.parts if part not in ("raw", "color", "Image Data base")][-1]
    return next(
        (name for name in CREDITS if key(ending).removesuffix("master").removesuffix("dataset") == key(name)), path.stem
    )


def kinds(photos: pd.DataFrame) -> pd.Series:
    """ "lab", "field" (every other leaf photo, a user's own included) or "other" (no leaf)."""
    leaf = photos.label.map({label: is_leaf(label) for label in set(photos.label)}).astype(bool)
    return photos.dataset.isin(LAB).map({True: "lab", False: "field"}).where(leaf, "other")


def leaf_groups(photos: pd.DataFrame, folder: Path) -> list[str]:
    """The leaf of each photo, by PlantVillage's leaf-map.json in `folder` or up to two folders above it."""
    folder = Path(os.path.abspath(folder))
    maps = [path for parent in (folder, *folder.parents[:2]) if (path := parent / "leaf-map.json").is_file()]
    leaves: dict[str, list[str]] = json.loads(maps[0].read_bytes()) if maps else {}

    def leaf(path: str, label: str) -> str:
        name = os.path.splitext(os.path.basename(path))[0].split("___")[-1].split("copy")[0].strip().lower()
        for entry in leaves.get(name) or leaves.get(name.replace("_tgs_", "_"), []):  # The map drops target spot's tag.
            named = entry.split(":::")[0]
            if key(MAP_CLASSES.get(named, named)) == key(label):
                return entry
        return ""

    return list(map(leaf, photos.path, photos.label))
