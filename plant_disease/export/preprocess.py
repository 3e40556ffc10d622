"""The decoder's resize, and IACE, as TensorFlow operations on whole-numbered float32 pixels, for the SavedModel."""

from typing import Any

import numpy as np
import tensorflow as tf

from plant_disease.imaging.iace import CLIP_LIMIT, TILES

TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
TO_XYZ /= np.array([[0.950456], [1], [1.088754]])  # Over the D65 white.
LINEAR_STEPS = 2040  # OpenCV's 8-bit path rounds linear light to this many.


def whole(values: Any) -> Any:
    return tf.clip_by_value(tf.floor(values + 0.5), 0, 255)


def squash(photos: Any, size: int) -> Any:
    """As Pillow does it: the width first, rounding after each pass."""
    narrow = whole(tf.image.resize(photos, (tf.shape(photos)[1], size), antialias=True))
    return whole(tf.image.resize(narrow, (size, size), antialias=True))


def mixed(values: Any, matrix: np.ndarray) -> Any:
    return tf.tensordot(values, matrix.T.astype(np.float32), 1)


def to_lab(rgb: Any) -> list[Any]:
    x = rgb / 255
    linear = tf.round(LINEAR_STEPS * tf.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4))
    xyz = tf.floor(mixed(linear, np.round(TO_XYZ * 4096) / 4096) + 0.5) / LINEAR_STEPS
    fx, fy, fz = tf.unstack(tf.where(xyz < 0.008856, 7.787 * xyz + 16 / 116, xyz ** (1 / 3)), 3, -1)
    return [whole(296 * fy - 40.8), whole(500 * (fx - fy) + 128), whole(200 * (fy - fz) + 128)]


def from_lab(light: Any, a: Any, b: Any) -> Any:
    fy = (light * 100 / 255 + 16) / 116
    f = tf.stack([fy + (a - 128) / 500, fy, fy - (b - 128) / 200], -1)
    x = tf.clip_by_value(mixed(tf.where(f > 6 / 29, f**3, (f - 16 / 116) / 7.787), np.linalg.inv(TO_XYZ)), 0, 1)
    return whole(255 * tf.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055))


def clahe(light: Any, size: int) -> Any:
    """OpenCV's CLAHE on a batch of squares whose side is a multiple of the number of tiles."""
    tile, count = size // TILES, tf.shape(light)[0]
    level = tf.cast(light, tf.int32) + 256 * TILES**2 * tf.range(count)[:, None, None]

    def bins(rows: np.ndarray, columns: np.ndarray) -> Any:
        return level + (256 * (TILES * rows[:, None] + columns)).astype(np.int32)

    own = np.arange(size) // tile
    counts = tf.math.unsorted_segment_sum(tf.ones_like(level), bins(own, own), count * TILES**2 * 256)
    clipped = tf.minimum(tf.reshape(counts, (-1, 256)), max(int(CLIP_LIMIT * tile**2 / 256), 1))
    excess = tile**2 - tf.reduce_sum(clipped, 1, keepdims=True)
    rest, position = excess % 256, tf.range(256)
    step = 256 // tf.maximum(rest, 1)  # What does not divide evenly goes to evenly spaced levels.
    shared = clipped + excess // 256 + tf.cast((position % step == 0) & (position // step < rest), tf.int32)
    tables = tf.reshape(tf.round(tf.cast(tf.cumsum(shared, 1), tf.float32) * (255 / tile**2)), (-1,))
    place = np.arange(size) / tile - 0.5
    low, part = np.floor(place), (place % 1).astype(np.float32)
    corners = [(np.clip(low, 0, TILES - 1), 1 - part), (np.clip(low + 1, 0, TILES - 1), part)]
    return tf.round(sum(tf.gather(tables, bins(y, x)) * np.outer(wy, wx) for y, wy in corners for x, wx in corners))


def iace(rgb: Any, size: int) -> Any:
    light, a, b = to_lab(rgb)
    rgb = from_lab(clahe(light, size), a, b)
    mean = tf.reduce_mean(whole(mixed(rgb, np.array([[0.299, 0.587, 0.114]]))), (1, 2), keepdims=True) / 255
    gamma = tf.clip_by_value(tf.math.log(0.5) / tf.math.log(tf.clip_by_value(mean, 1e-6, 1 - 1e-6)), 0.5, 2.0)
    return whole(255 * (rgb / 255) ** gamma)
