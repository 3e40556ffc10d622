"""Which of PlantVillage's photos show the same leaf."""

import json
import os
from pathlib import Path

from plant_disease.datasets.photos import Photos
from plant_disease.labels.names import key

MAP_CLASSES = {"Apple_Frogeye Spot": "Apple___Black_rot"}  # Where leaf-map.json has another name than the folder.


def leaf_groups(photos: Photos, folder: Path) -> list[str]:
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

    return list(map(leaf, photos.path, photos.label, strict=True))
