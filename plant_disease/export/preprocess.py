"""IACE as Keras operations on whole-numbered float32 pixels, for exported graphs."""

from typing import Any

import numpy as np
from keras import ops

from plant_disease.errors import UserError
from plant_disease.imaging.iace import CLIP_LIMIT, TILES

TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
TO_XYZ /= np.array([[0.950456], [1], [1.088754]])  # Over the D65 white.
LINEAR_STEPS = 2040  # OpenCV's 8-bit path rounds linear light to this many.


def whole(values: Any) -> Any:
    return ops.clip(ops.floor(values + 0.5), 0, 255)


def mixed(values: Any, matrix: np.ndarray) -> Any:
    return ops.matmul(values, matrix.T.astype(np.float32))


def to_lab(rgb: Any) -> list[Any]:
    x = rgb / 255
    linear = ops.round(LINEAR_STEPS * ops.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4))
    xyz = ops.floor(mixed(linear, np.round(TO_XYZ * 4096) / 4096) + 0.5) / LINEAR_STEPS
    fx, fy, fz = ops.unstack(ops.where(xyz < 0.008856, 7.787 * xyz + 16 / 116, xyz ** (1 / 3)), 3, -1)
    return [whole(296 * fy - 40.8), whole(500 * (fx - fy) + 128), whole(200 * (fy - fz) + 128)]


def from_lab(light: Any, a: Any, b: Any) -> Any:
    fy = (light * 100 / 255 + 16) / 116
    f = ops.stack([fy + (a - 128) / 500, fy, fy - (b - 128) / 200], -1)
    x = ops.clip(mixed(ops.where(f > 6 / 29, f**3, (f - 16 / 116) / 7.787), np.linalg.inv(TO_XYZ)), 0, 1)
    return whole(255 * ops.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055))


def clahe(light: Any, size: int) -> Any:
    """OpenCV's CLAHE on a batch of squares whose side is a multiple of the number of tiles."""
    tile, level = size // TILES, ops.cast(light, "int32")
    tiles = ops.transpose(ops.reshape(level, (-1, TILES, tile, TILES, tile)), (0, 1, 3, 2, 4))
    counts = ops.reshape(ops.bincount(ops.reshape(tiles, (-1, tile**2)), minlength=256), (-1, 256))
    clipped = ops.minimum(counts, max(int(CLIP_LIMIT * tile**2 / 256), 1))
    excess = tile**2 - ops.sum(clipped, 1, keepdims=True)
    rest, position = excess % 256, np.arange(256, dtype=np.int32)
    step = 256 // ops.maximum(rest, 1)  # What does not divide evenly goes to evenly spaced levels.
    spaced = ops.logical_and(ops.equal(ops.mod(position, step), 0), ops.floor_divide(position, step) < rest)
    shared = clipped + excess // 256 + ops.cast(spaced, "int32")
    tables = ops.reshape(ops.round(ops.cast(ops.cumsum(shared, 1), "float32") * (255 / tile**2)), (-1, TILES**2 * 256))

    def looked_up(rows: np.ndarray, columns: np.ndarray) -> Any:
        bins = level + (256 * TILES * rows[:, None]).astype(np.int32) + (256 * columns).astype(np.int32)
        return ops.reshape(ops.take_along_axis(tables, ops.reshape(bins, (-1, size**2)), 1), (-1, size, size))

    place = np.arange(size) / tile - 0.5
    low, part = np.floor(place), (place % 1).astype(np.float32)
    corners = [(np.clip(low, 0, TILES - 1), 1 - part), (np.clip(low + 1, 0, TILES - 1), part)]
    return ops.round(sum(looked_up(y, x) * wy[:, None] * wx for y, wy in corners for x, wx in corners))


def iace(rgb: Any, size: int) -> Any:
    if size % TILES:
        raise UserError(f"IACE in a graph needs an input size that is a multiple of {TILES}; this model's is {size}")
    light, a, b = to_lab(rgb)
    rgb = from_lab(clahe(light, size), a, b)
    mean = ops.mean(whole(mixed(rgb, np.array([[0.299, 0.587, 0.114]]))), (1, 2), keepdims=True) / 255
    gamma = ops.clip(float(np.log(0.5)) / ops.log(ops.clip(mean, 1e-6, 1 - 1e-6)), 0.5, 2.0)
    return whole(255 * (rgb / 255) ** gamma)
