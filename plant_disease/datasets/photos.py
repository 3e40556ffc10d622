"""A list of labelled photos: the one form in which they pass from part to part."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from plant_disease.datasets.sides import SPLITS

LAB, FIELD, OTHER = "lab", "field", "other"
NUMBERS = ("copies", "slot")


def digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError, ValueError:
        return "unreadable"  # Decoding it will say why.


def column(name: str, values: Any, count: int) -> np.ndarray:
    """One value stands for all."""
    return np.broadcast_to(np.array(values, int if name in NUMBERS else object), count)


def among(values: np.ndarray, wanted: Iterable[str]) -> np.ndarray:
    return np.asarray(pd.Index(values, object).isin(set(wanted)))


def mapped(values: np.ndarray, change: Callable[[str], Any]) -> np.ndarray:
    """`change` is called once for each distinct value."""
    changed = {value: change(value) for value in set(values)}
    return np.array([changed[value] for value in values], object)


def varies(values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """For each row, whether the rows that share its `within` have more than one of `values`."""
    return np.asarray(pd.Series(values, dtype=object).groupby(within).transform("nunique") > 1)


@dataclass(frozen=True, eq=False)
class Photos:
    """Read-only columns of one length. Make one with `of`; pick rows with a mask, row numbers or a slice."""

    path: np.ndarray
    label: np.ndarray
    split: np.ndarray  # One of SPLITS, or "" until it is dealt.
    group: np.ndarray  # Shared by the photos of one leaf or plant; "" for none.
    dataset: np.ndarray
    setting: np.ndarray  # LAB, FIELD, or OTHER for no leaf.
    digest: np.ndarray  # Of the file's content; "" until `hashed`.
    copies: np.ndarray  # A number that a photo shares with its copies alone; -1 until it is decoded.
    shard: np.ndarray  # Where the cache holds its pixels; "" until `cached`,
    slot: np.ndarray  # and its place there.
    transform: np.ndarray  # One of MACB's, which training applies; "" for the photo itself.

    def __post_init__(self) -> None:
        if odd := (set(self.split) - {"", *SPLITS}) | (set(self.setting) - {LAB, FIELD, OTHER}):
            raise ValueError(f"not a split or a setting: {odd}")

    @classmethod
    def of(cls, label: Sequence[str] | np.ndarray, **given: Any) -> Photos:
        blank = {name: -1 if name in NUMBERS else "" for name in cls.__dataclass_fields__}
        values = blank | {"setting": FIELD, "label": label} | given
        return cls(**{name: column(name, own, len(label)) for name, own in values.items()})

    @classmethod
    def join(cls, parts: Iterable[Photos]) -> Photos:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: np.ndarray | list[int] | list[bool] | slice) -> Photos:
        return Photos(*(values[rows] for values in vars(self).values()))

    def changed(self, **columns: Any) -> Photos:
        return replace(self, **{name: column(name, values, len(self)) for name, values in columns.items()})

    def hashed(self) -> Photos:
        """With digests. No file is read twice."""
        return self.changed(digest=[known or digest(path) for known, path in zip(self.digest, self.path, strict=True)])

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.label))

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(self.dataset))

    def class_numbers(self, classes: list[str]) -> np.ndarray:
        """Each photo's place in `classes`, or -1."""
        return np.asarray(pd.Index(classes, object).get_indexer(self.label))

    def side(self, *names: str) -> Photos:
        return self[among(self.split, names)]

    def of_classes(self, classes: Iterable[str]) -> Photos:
        return self[among(self.label, classes)]

    def rows_by(self, *names: str) -> dict[Any, np.ndarray]:
        """The row numbers of each value of a column, or of each tuple of several columns' values."""
        table = pd.DataFrame({name: getattr(self, name) for name in names}, dtype=object)
        return dict(table.groupby(list(names), sort=False).indices)

    def shuffled(self, seed: int) -> Photos:
        return self[np.random.default_rng(seed).permutation(len(self))]

    def at_most(self, seed: int, **per_side: float) -> Photos:
        """A random pick of so many photos per data set and class on each named side, and all of the other sides."""
        kept, rng = np.ones(len(self), bool), np.random.default_rng(seed)
        for (_, _, side), rows in self.rows_by("dataset", "label", "split").items():
            kept[rng.permutation(rows)] = np.arange(len(rows)) < per_side.get(side, np.inf)
        return self[kept]
