"""What is known of each public data set, in one table."""

import os
from collections.abc import Collection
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
class Archive:
    """Only training photos are taken: `field` learned from renamed copies, so no others would be a fair test."""

    url: str
    sha256: str
    classes: dict[str, str]  # Their folders, to our labels.


@dataclass(frozen=True)
class PublicSet:
    credit: str
    setting: str = FIELD
    home: Repository | Archive | str | None = None  # Text says where a person can get it.
    joined: bool = True  # Whether the folder that `download` fills means this set too.


UNVERIFIED = "licence not verified"
BEANS = {"angular_leaf_spot": "Angular_leaf_spot", "bean_rust": "Rust", "healthy": "healthy"}
CASSAVA = {
    "cbb": "Bacterial_blight",
    "cbsd": "Brown_streak",
    "cgm": "Green_mite",
    "cmd": "Mosaic",
    "healthy": "healthy",
}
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
    "ibean": PublicSet(
        f"iBean: Makerere AI Lab and NaCRRI, {UNVERIFIED}",
        home=Archive(
            "https://huggingface.co/datasets/AI-Lab-Makerere/beans/resolve/main/data/train.zip",
            "284fe8456ce20687f4367ae7ad94a64577e7f9fde2c2c6b1c74340ab5dc82715",
            {f"train/{theirs}": f"Bean___{ours}" for theirs, ours in BEANS.items()},
        ),
    ),
    "makerere-cassava": PublicSet(
        f"Cassava: Makerere AI Lab and NaCRRI, {UNVERIFIED}",
        home=Archive(
            "https://storage.googleapis.com/emcassavadata/cassavaleafdata.zip",
            "8ae63d2ef7dee0899d252a748523e603f97e2ae7022f103f92fc42a9fce74d95",
            {f"cassavaleafdata/train/{theirs}": f"Cassava___{ours}" for theirs, ours in CASSAVA.items()},
        ),
    ),
    "cornell-apple": PublicSet(f"Apple: Plant Pathology 2021, Thapa et al., {UNVERIFIED}"),
    "makerere-maize": PublicSet(f"Maize: Makerere AI Lab, {UNVERIFIED}"),
    "ccmt-maize": PublicSet(f"Maize: CCMT, Ghana, {UNVERIFIED}"),
    "web-tomato": PublicSet(f"Tomato: web photos gathered in github.com/hgy666666/yolov8, {UNVERIFIED}"),
    "afzaal-strawberry": PublicSet(f"Strawberry: Afzaal et al. 2021, {UNVERIFIED}"),
    "karnataka-chilli": PublicSet(
        "Chilli: from Karnataka, github.com/ai-agriculture-circuits-and-systems/chilli_leaf_classification, CC BY 4.0"
    ),
    "karnataka-groundnut": PublicSet(
        f"Groundnut: from Karnataka, github.com/ChaithanyaTeja/groundnut_disease_prediction, {UNVERIFIED}"
    ),
    "cotad-cotton": PublicSet(f"Cotton: github.com/BryanEstrada003/cotton-leaf-defect-classification, {UNVERIFIED}"),
    "bananalsd": PublicSet("Banana: BananaLSD, CC BY-SA 4.0"),
    "safari-wheat": PublicSet(f"Wheat: github.com/KRYST4L614/WheatDiseasesDetector, {UNVERIFIED}"),
    "other-plants": PublicSet(f"Other plants: DeepWeeds and six small collections, {UNVERIFIED}"),
    "nonleaf": PublicSet("ImageNet: Deng et al. 2009, copyright with the photographers"),
    "plant_disease_expert": PublicSet(  # Not joined: it seems to hold altered copies of PlantVillage's photos.
        "Plant Disease Expert, on Kaggle", LAB, "Plant Disease Expert (kaggle.com; needs a login)", joined=False
    ),
}
# A folder of this name may as well hold a user's own photos, so it gets no credit by its name.
BY_HAND = {"sugarcane": "the Sugarcane Leaf Disease Dataset (doi.org/10.17632/9424skmnrk.1; needs a browser)"}


SUGARCANE = "Sugarcane: Daphal and Koli 2022, doi:10.17632/9424skmnrk.1, CC BY 4.0 as others cite it"


def credits_of(datasets: Collection[str]) -> set[str]:
    """Beside other public sets, `sugarcane` is the public one."""
    found = {PUBLIC[name].credit for name in datasets if name in PUBLIC}
    return found | {SUGARCANE} if len(found) > 1 and "sugarcane" in datasets else found


def by_hand() -> dict[str, str]:
    """Where to get the sets that cannot be downloaded."""
    return {name: one.home for name, one in PUBLIC.items() if isinstance(one.home, str)} | BY_HAND


def downloadable() -> dict[str, Repository | Archive]:
    return {name: one.home for name, one in PUBLIC.items() if isinstance(one.home, Repository | Archive)}


def holds_downloads(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in downloadable())


def dataset_name(source: Path) -> str:
    """A public set's name when the path ends in its folder or its repository's, else the source's own name."""
    path = Path(os.path.abspath(source))
    ending = [part for part in path.parts if part not in ("raw", "color", "Image Data base")][-1]
    return next(
        (name for name in PUBLIC if key(ending).removesuffix("master").removesuffix("dataset") == key(name)), path.stem
    )
