"""From decoded photos to the split, classes and records that a run starts with."""

from collections import Counter
from dataclasses import replace

from plant_disease.datasets.photos import FIELD, LAB, Photos, varies
from plant_disease.datasets.public import credits_of
from plant_disease.datasets.sides import SPLITS
from plant_disease.datasets.split import split
from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.labels.label import Label
from plant_disease.progress import log


def usable_split(photos: Photos, seed: int, drop_conflicts: bool = False) -> Photos:
    photos = split(photos, seed)
    if drop_conflicts:
        conflicting = (photos.split == "train") & varies(photos.label, photos.copies)
        log.info(f"Dropped {conflicting.sum():,} training photos whose copies have another label.")
        photos = photos[~conflicting]
    trained = set(photos.side("train").label)
    if absent := sorted(set(photos.label) - trained):
        log.warning(f"Left out, as they have no training photos: {', '.join(absent)}")
        photos = photos.of_classes(trained)
    if len(trained) < 2:
        raise UserError(f"training needs photos of at least two classes; found {', '.join(trained) or 'none'}")
    if "val" not in photos.split:
        raise UserError(
            "no photo is left for validation: a class needs at least two photos that are not copies or one group"
        )
    if unchecked := sorted(trained - set(photos.side("val").label)):
        log.warning(f"No validation photos, so their confidence is unchecked: {', '.join(unchecked[:20])}")
    if not any(Label.of(name).healthy for name in trained):
        log.info('No class has the word "healthy" in its name, so answers and surveys take each for a disease.')
    counts = Counter(photos.split)
    log.info(f"{len(trained)} classes: " + ", ".join(f"{counts[side]:,} {side}" for side in SPLITS))
    return photos


def with_classes_of(card: Card, photos: Photos) -> Card:
    """The card of a network for these split photos, with their counts and credits."""
    train, parts = photos.side("train"), sorted(photos.rows_by("dataset").items())
    counts = {name: dict(sorted(Counter(photos.split[rows]).items())) for name, rows in parts}
    credits = {*card.training.credits, *credits_of(counts)}
    lab_only = set(train.label[train.setting == LAB]) - set(train.label[train.setting == FIELD])
    return replace(card, classes=train.classes, lab_only=sorted(lab_only)).noting(
        photos=counts, credits=sorted(credits)
    )
