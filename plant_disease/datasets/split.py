"""Seeded, stratified splits that keep each group, and each set of copies, on one side."""

import numpy as np
import pandas as pd

from plant_disease.datasets.duplicates import components
from plant_disease.datasets.photos import Photos, among
from plant_disease.datasets.sides import SPLITS
from plant_disease.progress import log

SHARES = (0.7, 0.1, 0.2)


def families(photos: Photos) -> np.ndarray:
    """A number per photo, shared by all that a group or a copy ties together."""
    rows = pd.Series(np.arange(len(photos)))
    first_copy = rows.groupby(photos.copies).transform("first").where(photos.copies >= 0, rows)
    first_of_group = rows.groupby(pd.factorize(photos.group)[0]).transform("first").where(photos.group != "", rows)
    return components(
        len(photos), np.concatenate([np.stack([rows, first], 1) for first in (first_copy, first_of_group)])
    )


def split(photos: Photos, seed: int = 0, shares: tuple[float, float, float] = SHARES) -> Photos:
    """Give every photo a side.

    Given splits are kept, less the training-side photos that leak. Photos without one are dealt out per data set
    and class. A data set with no validation photos gives up that share of its training photos.
    """
    family = families(photos)
    rank = pd.Series(photos.split, dtype=object).map({name: i for i, name in enumerate(SPLITS)}).astype(float)
    latest = rank.groupby(family).transform("max")
    if leaks := int((rank < latest).sum()):
        log.warning(f"Dropped {leaks:,} training-side photos: each is a copy, or the same leaf, of a held-out one.")
    undecided = latest.isna().to_numpy()
    has_val = among(photos.dataset, photos.side("val").datasets)
    movable = ((latest == 0) & ~has_val).groupby(family).transform("all").to_numpy()
    side = np.array(latest)
    side[undecided] = deal(photos[undecided], family[undecided], shares, seed)
    side[movable] = deal(photos[movable], family[movable], (1 - shares[1], shares[1], 0), seed)
    return photos.changed(split=np.array(SPLITS, object)[side.astype(int)])[~(rank < latest).to_numpy()]


def deal(photos: Photos, family: np.ndarray, shares: tuple[float, float, float], seed: int) -> np.ndarray:
    """Hand each family, in random order, to the side that is furthest behind its share of that family's classes."""
    strata = np.zeros(len(photos), int)
    for number, rows in enumerate(photos.rows_by("dataset", "label").values()):
        strata[rows] = number
    members = list(pd.Series(family).groupby(family, sort=False).indices.values())
    held = np.zeros((strata.max(initial=0) + 1, 3))
    wanted = np.array(shares)
    sides = np.zeros(len(photos), int)
    for i in np.random.default_rng(seed).permutation(len(members)):
        mine = strata[members[i]]
        # An empty side comes first, in the order train, val, test: a class with one photo is at least trained on.
        filled = np.where(wanted > 0, held[mine].sum(0) / np.maximum(wanted, 1e-9), np.inf)
        sides[members[i]] = side = int(filled.argmin()) if held[mine, 0].all() else 0
        np.add.at(held[:, side], mine, 1)
    return sides
