"""Views that are put together, not photographed: a branch of several leaves, and patterns in leaves' colours."""

from collections.abc import Callable

import cv2
import numpy as np

from plant_disease.imaging.lighting import blurred


def shrunk(rgb: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)


def branch(leaf: np.ndarray, healthy: Callable[[], np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """`leaf`, small, among healthy ones: as one tile of a grid, or as a soft-edged patch."""
    side, across = len(leaf), int(rng.choice([1, 2, 3], p=[0.3, 0.35, 0.35]))
    tile = -(-side // across)
    tiles = [shrunk(healthy(), tile) for _ in range(across**2 - (across > 1))]
    if across > 1:
        tiles.insert(rng.integers(across**2), shrunk(leaf, tile))
        return np.vstack([np.hstack(tiles[i : i + across]) for i in range(0, across**2, across)])[:side, :side].copy()
    view, patch = tiles[0], int(side * rng.uniform(0.33, 0.6))
    y, x = rng.integers(side - patch + 1, size=2)
    edge = np.minimum(np.arange(patch), np.arange(patch)[::-1]).astype(np.float32) / (0.12 * patch)
    alpha = np.minimum(np.minimum.outer(edge, edge), 1)
    under = view[y : y + patch, x : x + patch]
    under[:] = cv2.blendLinear(shrunk(leaf, patch), under, alpha, 1 - alpha)
    return view


def pattern(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stripes, checks, dots or blotches in two of `scene`'s colours, as on cloth, paper or a screen."""
    side = len(scene)
    first = scene[tuple(rng.integers(side // 4, 3 * side // 4, size=2))].astype(float)
    second = np.clip(first * rng.uniform(0.5, 1.7) + rng.normal(0, 25, 3), 0, 255)
    wave = np.sin(np.arange(side) * 2 * np.pi / np.exp(rng.uniform(1, 4)))
    kinds = (
        lambda: np.tile(wave, (side, 1)),
        lambda: np.tile(wave, (side, 1)),
        lambda: np.outer(wave, wave),
        lambda: np.minimum.outer(wave, wave),
        lambda: cv2.resize(rng.uniform(-1, 1, rng.integers(2, side // 2, size=2)), (side, side)),
    )
    marked = kinds[rng.integers(len(kinds))]() > rng.uniform(-0.3, 0.9)
    return blurred(np.array([first, second], np.uint8)[marked.astype(int)], rng.uniform(0.001, 0.006))
