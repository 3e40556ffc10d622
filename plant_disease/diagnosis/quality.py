"""Whether a photo is good enough to judge. `xp` is as in head.py, so exported graphs measure it in the same way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# The least of each measure at which `field` is about as often right as on unspoiled photos. Chosen on validation.
LIMITS = {
    "tiny": 0.4,  # The shorter side, over the model's input size.
    "long": 0.4,  # The shorter side, over the longer.
    "dark": 35.0,  # The level of the brighter parts, out of 255.
    "grey": 0.04,  # The differences between the channels, over that level.
    "blurred": 0.06,  # Detail between neighbouring pixels, over the contrast of the whole.
}
ROUNDING, IACE_ROUNDING = 1.0, 6.0  # The squared detail that 8 bits and JPEG leave where there is none; IACE adds.
IACE_GAIN = 1.6  # On a dark photo, IACE is about this gain and then a square root.


def measures(pixels: Any, shape: Any, iace: bool, xp: Any = np) -> list[Any]:
    """In the order of LIMITS, for a batch of squares as the network is given them (so after any IACE).

    `shape` is the two sides before squashing. Only a part of the pixels is read.
    """

    def mean(values: Any) -> Any:
        return xp.mean(values, axis=(1, 2))

    red, green, blue = (xp.asarray(pixels[:, ::4, ::4, i], np.float32) for i in range(3))
    rows, columns = (xp.asarray(lines, np.float32) for lines in (pixels[:, ::8, :, 1], pixels[:, :, ::8, 1]))
    light = xp.sqrt(xp.sqrt(mean(xp.square(xp.square(xp.maximum(xp.maximum(red, green), blue))))))
    colour = xp.sqrt(mean(xp.square(red - green) + xp.square(green - blue)))
    across = mean(xp.square(rows[:, :, 2:] + rows[:, :, :-2] - 2 * rows[:, :, 1:-1]))
    down = mean(xp.square(columns[:, 2:] + columns[:, :-2] - 2 * columns[:, 1:-1]))
    detail = xp.sqrt(xp.maximum((across + down) / 2 - (IACE_ROUNDING if iace else ROUNDING), 0.0))
    contrast = xp.sqrt(mean(xp.square(green - mean(green)[:, None, None])))
    short, each = xp.minimum(shape[0], shape[1]), xp.ones_like(light)
    return [
        each * (short / pixels.shape[1]),
        each * (short / xp.maximum(shape[0], shape[1])),
        xp.square(light) / (255 * IACE_GAIN) if iace else light,
        colour / (light + 1),
        detail / (contrast + 1),
    ]


def quality_rows(pixels: Sequence[np.ndarray], shapes: Sequence[tuple[int, int]], iace: bool) -> np.ndarray:
    """A row of measures for each squashed photo."""
    if iace:
        from plant_disease.imaging.iace import iace as enhance  # OpenCV is slow to import.

        pixels = [enhance(one) for one in pixels]
    return np.stack(measures(np.stack(pixels), np.transpose(shapes), iace), 1, dtype=np.float32)


def quality(pixels: np.ndarray, shape: tuple[int, int] | None, iace: bool) -> np.ndarray:
    """Of one photo. Without `shape` it is taken to have had this size."""
    return np.asarray(quality_rows([pixels], [shape or pixels.shape[:2]], iace)[0])
