"""Focused Grad-CAM: inside a disease map's strongest part, the peak goes to the tissue that is not green.

A cell of the last feature map is a seventh of the photo wide, which is more than most lesions. The network says
where to look; the detail within that is the photo's own colour. `xp` is as in diagnosis/head.py.
"""

from typing import Any

import numpy as np

from plant_disease.diagnosis.runner import prepare
from plant_disease.explain.cams import GRADCAM, Question, resized

CELLS = 28  # Colour is averaged over this many cells a side, about.
STRONG, GAIN = 0.55, 3.0  # What lies above this share of the peak is raised this much more, where it is not green.


def cell_of(size: int) -> int:
    return max(size // CELLS, 1)


def discoloured(rgb: Any, xp: Any = np) -> Any:
    """From 0 for green to 1 for yellow, brown, red or white. `rgb` lies in [0, 1]."""
    red, green = rgb[..., 0], rgb[..., 1]
    return 1 / (1 + xp.exp(-25 * ((red - green) / (red + green + 0.08) + 0.03)))


def focused(maps: Any, tint: Any, xp: Any = np) -> Any:
    """The last two axes are a map's rows and columns."""
    return maps + GAIN * tint * xp.maximum(maps - STRONG * xp.max(maps, axis=(-2, -1), keepdims=True), 0.0)


def tint_of(photo: np.ndarray) -> np.ndarray:
    """Of a photo as the network is given it."""
    cell = cell_of(len(photo))
    count = len(photo) // cell
    means = photo[: count * cell, : count * cell].reshape(count, cell, count, cell, 3).mean(1).mean(2)
    return resized(discoloured(means), photo.shape[:2])


def focused_gradcam(asked: Question) -> list[np.ndarray]:
    maps = GRADCAM(asked)
    if not asked.model.judge.sick[asked.number]:
        return maps
    return list(focused(np.array(maps), tint_of(prepare(asked.pixels, asked.model.card))))
