"""From readable photos to the split, classes and records that a run starts with."""

from dataclasses import replace

import pandas as pd

from plant_disease.datasets.public import CREDITS, kinds
from plant_disease.datasets.split import split
from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.progress import log


def usable_split(photos: pd.DataFrame, seed: int, drop_conflicts: bool = False) -> pd.DataFrame:
    photos = split(photos, seed)
    if drop_conflicts:
        conflicting = (photos.split == "train") & (photos.groupby("copies").label.transform("nunique") > 1)
        log.info(f"Dropped {conflicting.sum():,} training photos whose copies have another label.")
        photos = photos[~conflicting]
    trained = set(photos.label[photos.split == "train"])
    if absent := sorted(set(photos.label) - trained):
        log.warning(f"Left out, as they have no training photos: {', '.join(absent)}")
        photos = photos[photos.label.isin(trained)]
    if len(trained) < 2:
        raise UserError(f"training needs photos of at least two classes; found {', '.join(trained) or 'none'}")
    if not (photos.split == "val").any():
        raise UserError(
            "no photo is left for validation: a class needs at least two photos that are not copies or one group"
        )
    if unchecked := sorted(trained - set(photos.label[photos.split == "val"])):
        log.warning(f"No validation photos, so their confidence is unchecked: {', '.join(unchecked[:20])}")
    counts = photos.split.value_counts()
    log.info(
        f"{len(trained)} classes: " + ", ".join(f"{counts.get(side, 0):,} {side}" for side in ("train", "val", "test"))
    )
    return photos


def described(card: Card, photos: pd.DataFrame) -> Card:
    train = photos[photos.split == "train"]
    kind = kinds(train)
    counts = {name: part.split.value_counts().sort_index().to_dict() for name, part in photos.groupby("dataset")}
    credits = {*card.training.get("credits", ()), *(CREDITS[name] for name in counts if name in CREDITS)}
    return replace(
        card,
        classes=sorted(set(train.label)),
        lab_only=sorted(set(train.label[kind == "lab"]) - set(train.label[kind == "field"])),
        training=card.training | {"photos": counts, "credits": sorted(credits)},
    )
