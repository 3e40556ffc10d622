"""The changes of light and quality that robustness is measured under. Each takes and returns uint8 RGB."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.typing import ArrayLike

Change = Callable[[np.ndarray], np.ndarray]


def to_pixels(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def scaled(rgb: np.ndarray, gain: ArrayLike) -> np.ndarray:
    return to_pixels(rgb * np.asarray(gain, np.float32))


def shadowed(rgb: np.ndarray) -> np.ndarray:
    """Half the light beyond a soft diagonal edge."""
    y, x = np.indices(rgb.shape[:2]) / len(rgb)
    return scaled(rgb, 1 - 0.5 * np.clip((x + y - 0.9) / 0.2, 0, 1)[..., None])


def blurred(rgb: np.ndarray, share: float) -> np.ndarray:
    """A Gaussian blur whose sigma is `share` of the photo's side."""
    return cv2.GaussianBlur(rgb, (0, 0), share * len(rgb))


def noisy(rgb: np.ndarray, sigma: float, seed: int | np.random.Generator = 0) -> np.ndarray:
    return to_pixels(rgb + sigma * np.random.default_rng(seed).standard_normal(rgb.shape, np.float32))


def compressed(rgb: np.ndarray, quality: int) -> np.ndarray:
    _, encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


GAINS = {"dark 25%": 0.75, "dark 15%": 0.85, "original": 1.0, "bright 15%": 1.15, "bright 25%": 1.25}
LEVELS: dict[str, Change] = {name: partial(scaled, gain=gain) for name, gain in GAINS.items()}
CORRUPTIONS: dict[str, Change] = {
    "warm light": partial(scaled, gain=(1.15, 1.0, 0.8)),
    "cool light": partial(scaled, gain=(0.85, 1.0, 1.2)),
    "uneven shadow": shadowed,
    "blur": partial(blurred, share=1.5 / 256),
    "noise": partial(noisy, sigma=10),
    "JPEG quality 20": partial(compressed, quality=20),
}
