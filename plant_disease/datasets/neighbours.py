"""Each point's nearest others, at a cost per point that hardly grows with their number."""

from collections.abc import Iterator

import numpy as np


def cells(points: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The leaves of a random projection tree: halve the points along the line between two of them, and repeat."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= size:
            yield rows
        else:
            first, second = points[rng.choice(rows, 2, replace=False)]
            half = len(rows) // 2
            rows = rows[np.argpartition(points.take(rows, 0) @ (first - second), half)]
            waiting += [rows[:half], rows[half:]]


def near_pairs(points: np.ndarray, count: int, least: float, trees: int, cell: int) -> np.ndarray:
    """Pairs of row numbers: each unit vector with its `count` nearest among those at a cosine of `least` or more.

    Points are compared only within a cell, so a pair is missed if every tree parts it. The same points always give
    the same pairs.
    """
    rng, total = np.random.default_rng(0), len(points)
    best, near = np.full((total, count), least, np.float32), np.full((total, count), -1)
    for _ in range(trees if total > cell else 1):
        for rows in cells(points, cell, rng):
            own = points.take(rows, 0)
            cosines = own @ own.T
            np.fill_diagonal(cosines, -np.inf)
            gaining = np.flatnonzero(cosines.max(1, initial=-np.inf) > best[rows].min(1))
            cosines, mine = cosines[gaining], rows[gaining]
            known = near[mine]
            cosines = np.hstack([np.where(np.isin(known, rows), -np.inf, best[mine]), cosines])  # Each pair once.
            top = np.argpartition(cosines, -count)[:, -count:]
            cosines = np.take_along_axis(cosines, top, 1)
            others = np.where(top < count, np.take_along_axis(known, top % count, 1), rows[(top - count).clip(0)])
            best[mine], near[mine] = np.maximum(cosines, least), np.where(cosines > least, others, -1)
    own, rank = np.nonzero(near >= 0)
    other = near[own, rank]
    return np.stack(np.divmod(np.unique(np.minimum(own, other) * total + np.maximum(own, other)), total), 1)
