"""Random views of a photo. OpenCV on uint8, so that every backend and feeder gets the same ones."""

import cv2
import numpy as np

from plant_disease.datasets.macb import turn, warp
from plant_disease.imaging.lighting import blurred


def random_view(rgb: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Crop, turn and mirror, then change the light. At `strength` 1 a crop keeps a quarter of the photo or more."""
    kept = np.sqrt(rng.uniform(1 - 0.75 * strength, 1 + 0.2 * strength))
    aspect = np.exp(strength * rng.uniform(-0.25, 0.25))
    degrees = 90 * rng.integers(4) + strength * rng.uniform(-45, 45) * rng.integers(2)
    matrix = np.diag([aspect * rng.choice([-1, 1]), 1 / aspect]) @ turn(degrees) / kept
    return relit(warp(rgb, matrix, rng.uniform(-0.5, 0.5, 2) * abs(1 / kept - 1)), strength, rng)


def relit(rgb: np.ndarray, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Saturation, contrast, exposure and colour cast as one matrix; then uneven light, and at times a soft focus."""
    saturation, contrast, exposure = np.exp(strength * rng.uniform([-0.35, -0.3, -0.35], [0.35, 0.3, 0.3]))
    gain = exposure * np.exp(strength * rng.uniform(-0.08, 0.08, 3))
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    rgb = cv2.transform(rgb, gain[:, None] * np.c_[mixing, np.full(3, 115 * (1 - contrast))])
    light = np.exp(strength * rng.uniform(-0.3, 0.3, (3, 3, 1))).repeat(3, 2).astype(np.float32)
    rgb = cv2.multiply(rgb, cv2.resize(light, rgb.shape[:2]), dtype=cv2.CV_8U)
    return blurred(rgb, rng.uniform(0.002, 0.006)) if rng.random() < 0.15 * strength else rgb
