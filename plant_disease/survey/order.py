"""Which photos' labels would teach a model most: those that it doubts and that stand for many other such photos."""

from collections.abc import Sequence

import numpy as np

from plant_disease.diagnosis.head import unit
from plant_disease.survey.leaf import Leaf

PICKED = 100  # Photos at the front that are picked for what they stand for. The rest follow by doubt alone.
POOL = 1000  # They are picked among this many of the most doubtful, so time does not grow with the survey.


def standing_for_most(features: np.ndarray, doubt: np.ndarray) -> list[int]:
    """Greedy facility location: each pick is the doubtful photo most like the doubtful ones unlike any pick yet."""
    points, doubt = unit(features - features.mean(0)), doubt.astype(np.float32)
    alike = np.maximum(points @ points.T, 0)
    reach = doubt @ alike
    picks: list[int] = []
    for _ in range(min(PICKED, len(doubt))):
        gains = doubt * reach
        gains[picks] = -np.inf
        picks.append(pick := int(gains.argmax()))
        near = np.flatnonzero(alike[:, pick])  # A row holds how much nearer each photo would be than any pick so far.
        met = np.minimum(alike[near], alike[near, pick, None])
        alike[near] -= met
        reach -= doubt[near] @ met
    return picks


def teaching_order(leaves: Sequence[Leaf]) -> list[Leaf]:
    """Poor photos and those of no leaf teach least, and come last."""
    second, best = np.sort([np.r_[0, leaf.probabilities] for leaf in leaves])[:, -2:].T
    doubt = np.where([leaf.diagnosis.reason == "unknown_plant" for leaf in leaves], 1, 1.001 - best + second)
    useful = np.array([not leaf.diagnosis.flaw and leaf.diagnosis.verdict != "not_a_leaf" for leaf in leaves])
    order = np.lexsort((-doubt, ~useful))
    pool = order[: min(POOL, useful.sum())]
    front = standing_for_most(np.array([leaves[i].features for i in pool]), doubt[pool]) if len(pool) else []
    return [leaves[i] for i in dict.fromkeys([*pool[front], *order])]
