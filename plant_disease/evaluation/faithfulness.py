"""Does a map show what the model relies on? Deletion and insertion (Petsiuk et al. 2018), and the pointing game."""

import numpy as np

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.explain.cams import resized
from plant_disease.explain.explanation import Explanation
from plant_disease.imaging.lighting import blurred
from plant_disease.parallel import ordered_map

STEPS = 20
BLUR = 0.05  # Of the side: lesions vanish, and the leaf's colour stays.


def random_map(size: int, seed: int) -> np.ndarray:
    """The control: as smooth as a CAM, since scattered pixels harm a network whatever their order."""
    return resized(np.random.default_rng(seed).random((7, 7)), (size, size))


def curves(model: Diagnoser, pixels: np.ndarray, values: np.ndarray, index: int, steps: int = STEPS) -> np.ndarray:
    """The class's probability as the map's best pixels are blurred (row 0), or brought into a blurred copy (row 1)."""
    rank = np.empty(values.size, np.int32)
    rank[np.argsort(-values.ravel(), kind="stable")] = np.arange(values.size)
    blur, ranks = blurred(pixels, BLUR), rank.reshape(*values.shape, 1)

    def probability(job: tuple[int, int]) -> float:
        chosen = ranks < values.size * job[1] / steps
        return float(model.probabilities(np.where(chosen == bool(job[0]), pixels, blur))[index])

    # Insertion runs between the same two ends as deletion, the other way.
    found = list(ordered_map(probability, [(0, i) for i in range(steps + 1)] + [(1, i) for i in range(1, steps)]))
    return np.array([found[: steps + 1], [found[steps], *found[steps + 1 :], found[0]]])


def areas(both: np.ndarray) -> dict[str, float]:
    auc = np.trapezoid(both, dx=1 / (both.shape[1] - 1))
    values = (*auc, *both.mean(1))
    return dict(
        zip(("deletion_auc", "insertion_auc", "deletion_mean", "insertion_mean"), map(float, values), strict=True)
    )


def map_curves(model: Diagnoser, found: Explanation, seed: int, steps: int = STEPS) -> dict[str, np.ndarray]:
    maps = found.maps | {"random": random_map(model.card.size, seed)}
    return {
        name: curves(model, found.pixels, values, model.classes.index(found.label), steps)
        for name, values in maps.items()
    }


def score_maps(model: Diagnoser, found: Explanation, seed: int) -> dict[str, dict[str, float]]:
    return {name: areas(both) for name, both in map_curves(model, found, seed).items()}


def points_at(values: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the middle of the map's peak (LIME's is a plateau) lies on the mask."""
    peak = np.argwhere(values == values.max())
    y, x = peak[np.linalg.norm(peak - peak.mean(0), axis=1).argmin()]
    return bool(
        mask[int((y + 0.5) * mask.shape[0] / values.shape[0]), int((x + 0.5) * mask.shape[1] / values.shape[1])]
    )
