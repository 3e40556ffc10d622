"""How sick a photo's sickest region looks. The head is linear, so any part of the last feature maps has its own logits.

A region is half the photo's side, and there are three by three of them. `xp` is as in head.py.
"""

from functools import cache
from typing import Any

import numpy as np

from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.verdict import OTHER_CROPS, Judge

STARTS = np.array([0, 0.25, 0.5])
REGIONS = len(STARTS) ** 2


@cache
def shares(height: int, width: int) -> np.ndarray:
    """Each cell's weight in each region's mean: regions x cells."""
    rows, columns = (
        2 * np.diff(np.clip(np.linspace(0, 1, cells + 1), STARTS[:, None], STARTS[:, None] + 0.5))
        for cells in (height, width)
    )
    return np.kron(rows, columns).astype(np.float32)


def region_features(grids: list[Any], xp: Any = np) -> Any:
    """From batches of last feature maps, the features of each photo's regions, one row each."""
    parts = []
    for grid in grids:
        _, height, width, depth = grid.shape
        means = xp.einsum("npc,rp->nrc", xp.reshape(grid, (-1, height * width, depth)), shares(height, width))
        parts.append(xp.reshape(means, (-1, depth)))
    return xp.concatenate(parts, 1)


def blemishes(head: Head, judge: Judge, region_logits: Any, xp: Any = np) -> Any:
    """For each photo, the most probability that any of its regions gives to the diseases together."""
    sickness = xp.sum(head.probabilities(region_logits, xp) * judge.sick.astype(np.float32), axis=1)
    return xp.max(xp.reshape(sickness, (-1, REGIONS)), axis=1)


def blemish_of(head: Head, judge: Judge, maps: list[np.ndarray], features: np.ndarray) -> float:
    """Of one photo. It is not worked out, and 0, where no crop's name could make the diagnosis healthy."""
    if judge.max_blemish >= 1:
        return 0.0
    if not (judge.healthy & (head.probabilities(head.logits(features[None])) >= OTHER_CROPS * judge.needed)).any():
        return 0.0
    return float(blemishes(head, judge, head.logits(region_features([grid[None] for grid in maps])))[0])
