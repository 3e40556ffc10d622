"""Mob-Res's two data sets, A and B."""

import numpy as np

from experiments.common import budgets
from experiments.common.setting import Setting
from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import Photos, among, mapped
from plant_disease.datasets.split import families, split
from plant_disease.errors import UserError
from plant_disease.labels.names import canonical, fold, key

EXPERT = "plant_disease_expert"
EXPERT_DROPPED = ("nitrogendeficiencyinplant", "waterlogginginplant")
EXPERT_TRAIN, EXPERT_VAL, EXPERT_TEST = 1000, 100, 65


def two_sets(setting: Setting) -> list[Photos]:
    a = setting.a or (EXPERT if (setting.data / EXPERT).is_dir() else "plantdoc")
    tables = [setting.photos(name) for name in (a, setting.b or "plantvillage")]
    spelling = {fold(canonical(label)): canonical(label) for table in tables for label in table.classes}
    tables = [
        table.changed(label=mapped(table.label, lambda name: spelling[fold(canonical(name))])) for table in tables
    ]
    if not set(tables[0].label) & set(tables[1].label):
        raise UserError("A and B have no class in common")
    return tables


def expert_prepared(photos: Photos, seed: int) -> Photos:
    """The paper's preparation, after a split that keeps copies together.

    Two classes go. A class has min(65, 10%) test photos, up to 100 for validation, and 1,000 for training, its
    repeats turned and mirrored.
    """
    photos = split(photos[~among(mapped(photos.label, key), EXPERT_DROPPED)], seed, (0.8, 0.1, 0.1))
    photos = photos.at_most(seed, train=EXPERT_TRAIN, val=EXPERT_VAL, test=EXPERT_TEST)
    train = photos.side("train")
    classes, turns = train.rows_by("label").values(), ["", "turn 90", "mirror", "turn 135", "flip", "shift", "turn 180"]
    rows = np.concatenate([np.resize(members, EXPERT_TRAIN) for members in classes])
    repeats = np.concatenate([np.arange(EXPERT_TRAIN) // len(members) for members in classes])
    return Photos.join(
        [train[rows].changed(transform=np.take(turns, repeats, mode="wrap")), photos.side("val", "test")]
    )


def domains(setting: Setting, a: Photos, b: Photos, size: int) -> list[Photos]:
    """Each set split on its own, with copies known across the two."""
    both = cached(Photos.join([a, b]), size)
    found = {path: row for row, path in enumerate(both.path)}
    rows = ([found[path] for path in part.path if path in found] for part in (a, b))
    parts = [both[own] for own in rows]
    parts = [(expert_prepared if (part.dataset == EXPERT).all() else split)(part, setting.seed) for part in parts]
    return [part.at_most(setting.seed, val=budgets.of(setting).val) for part in parts]


def joined(a: Photos, b: Photos) -> Photos:
    """A+B, less the training photos of one that the other holds out."""
    return split(Photos.join([a, b]))


def shared_test(photos: Photos, other: Photos) -> Photos:
    return photos.side("test").of_classes(other.side("train").label)


def overlapping(photos: Photos, other: Photos) -> np.ndarray:
    """Which photos the other set holds too, as a copy or the same leaf."""
    own, others = np.split(families(Photos.join([photos, other])), [len(photos)])
    return np.isin(own, others)
