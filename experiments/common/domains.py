"""Mob-Res's two data sets, A and B."""

import numpy as np
import pandas as pd

from experiments.common import budgets
from experiments.common.learn import fewer, side
from experiments.common.setting import Setting
from plant_disease.datasets.cache import cached
from plant_disease.datasets.split import families, split
from plant_disease.errors import UserError
from plant_disease.labels.names import canonical, fold, key

EXPERT = "plant_disease_expert"
EXPERT_DROPPED = ("nitrogendeficiencyinplant", "waterlogginginplant")
EXPERT_TRAIN, EXPERT_VAL, EXPERT_TEST = 1000, 100, 65


def two_sets(setting: Setting) -> list[pd.DataFrame]:
    a = setting.a or (EXPERT if (setting.data / EXPERT).is_dir() else "plantdoc")
    tables = [setting.photos(name) for name in (a, setting.b or "plantvillage")]
    spelling = {fold(canonical(label)): canonical(label) for table in tables for label in sorted(set(table.label))}
    tables = [table.assign(label=[spelling[fold(canonical(label))] for label in table.label]) for table in tables]
    if not set(tables[0].label) & set(tables[1].label):
        raise UserError("A and B have no class in common")
    return tables


def expert_prepared(photos: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The paper's preparation, after a split that keeps copies together.

    Two classes go. A class has min(65, 10%) test photos, up to 100 for validation, and 1,000 for training, its
    repeats turned and mirrored.
    """
    photos = split(photos[~photos.label.map(key).isin(EXPERT_DROPPED)], seed, (0.8, 0.1, 0.1))
    photos = fewer(photos, seed, train=EXPERT_TRAIN, val=EXPERT_VAL, test=EXPERT_TEST)
    train = side(photos, "train")
    rows = [np.resize(members, EXPERT_TRAIN) for members in train.groupby("label").indices.values()]
    train = train.iloc[np.concatenate(rows)]
    turns = np.array(["", "turn 90", "mirror", "turn 135", "flip", "shift", "turn 180"])
    train = train.assign(transform=turns[train.groupby("path").cumcount() % len(turns)])
    return pd.concat([train, photos[photos.split != "train"].assign(transform="")], ignore_index=True)


def domains(setting: Setting, a: pd.DataFrame, b: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    """Each set split on its own. `overlap` marks photos that the other set holds too."""
    both = cached(pd.concat([a.assign(domain="A"), b.assign(domain="B")], ignore_index=True), size)
    both = both.assign(overlap=both.domain.groupby(families(both)).transform("nunique") > 1)
    parts = [both[both.domain == name] for name in "AB"]
    parts = [(expert_prepared if (part.dataset == EXPERT).all() else split)(part, setting.seed) for part in parts]
    return [fewer(part, setting.seed, val=budgets.of(setting).val) for part in parts]


def joined(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """A+B, less the training photos of one that the other holds out."""
    return split(pd.concat([a, b], ignore_index=True))


def shared_test(photos: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    return side(photos, "test")[lambda test: test.label.isin(side(other, "train").label)]
