"""Class activation maps from one forward pass.

A network here ends in an average and one dense layer, so a logit's gradient is the same at every point of a
last feature map: the class's dense weights over the map's area. A method supplies only its channel weights.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from plant_disease.diagnosis.diagnoser import Diagnoser


class Question(NamedTuple):
    """Where in this squashed photo does the model find evidence for the class of this number?"""

    model: Diagnoser
    pixels: np.ndarray
    grids: list[np.ndarray]  # Its last feature maps.
    number: int
    seed: int
    samples: int


def gradcam_weights(grid: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Selvaraju et al. 2017, equation 1: the mean gradient."""
    return gradient


def gradcam_plus_weights(grid: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Chattopadhay et al. 2018, equations 19 and 5, with activations summed and the constant exp(logit) left out."""
    denominator = 2 + grid.sum((0, 1)) * gradient
    alpha = np.divide(1, denominator, out=np.zeros_like(denominator), where=np.abs(denominator) > 1e-6)
    return np.asarray(area(grid) * alpha * np.maximum(gradient, 0))


def layercam_weights(grid: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Jiang et al. 2021: the positive gradients."""
    return np.maximum(gradient, 0)


def area(grid: np.ndarray) -> int:
    return int(grid.shape[0] * grid.shape[1])


def by_path(grids: list[np.ndarray], weights: np.ndarray) -> list[np.ndarray]:
    """A class's column of the dense layer, cut into each path's rows."""
    return np.split(weights, np.cumsum([grid.shape[-1] for grid in grids])[:-1])


def logit_parts(grids: list[np.ndarray], weights: np.ndarray) -> list[float]:
    """Each path's part of the logit; with the bias they add up to it."""
    return [float((grid.mean((0, 1)) * own).sum()) for grid, own in zip(grids, by_path(grids, weights), strict=True)]


def resized(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))


class Cam(NamedTuple):
    channel_weights: Callable[[np.ndarray, np.ndarray], np.ndarray]
    additive: bool = True  # Whether the paths' maps have a common scale.

    def of_path(self, grid: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One path's map at its own resolution, before the ReLU."""
        return np.asarray(np.einsum("hwc,c->hw", grid, self.channel_weights(grid, weights / area(grid))))

    def maps(self, grids: list[np.ndarray], weights: np.ndarray, size: int) -> list[np.ndarray]:
        """The whole model's map, then each path's, all at `size`."""
        pairs = zip(grids, by_path(grids, weights), strict=True)
        maps = [resized(self.of_path(grid, own), (size, size)) for grid, own in pairs]
        if len(maps) == 1:
            return maps * 2
        shares = np.array([area(grid) for grid in grids], np.float32)  # Undoes the gradient's 1/area.
        if not self.additive:  # Each then counts by its path's part of the logit.
            parts = np.maximum(logit_parts(grids, weights), 0)
            shares = (parts if parts.any() else np.ones(len(parts))) / [np.abs(one).max() + 1e-12 for one in maps]
        return [np.einsum("p,phw->hw", shares.astype(np.float32), np.array(maps)), *maps]

    def __call__(self, asked: Question) -> list[np.ndarray]:
        return self.maps(asked.grids, asked.model.head.kernel[:, asked.number], len(asked.pixels))


GRADCAM, GRADCAM_PLUS, LAYERCAM = Cam(gradcam_weights), Cam(gradcam_plus_weights, False), Cam(layercam_weights)


def gradcam_turned(asked: Question) -> list[np.ndarray]:
    """Stride-2 layers pad one side, which shifts a map by half a cell; on the turned photo the shift reverses."""
    turned = asked._replace(grids=asked.model.runner.maps(asked.pixels[::-1, ::-1].copy(), alone=True))
    return [(a + b[::-1, ::-1]) / 2 for a, b in zip(GRADCAM(asked), GRADCAM(turned), strict=True)]
