"""The same view as another camera would have taken it, so that a source's look says nothing of its classes."""

import cv2
import numpy as np

from plant_disease.imaging.lighting import blurred, compressed

GREY_AXIS = np.full(3, 3**-0.5)


def retaken(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another hue and tone curve; then at times another resolution, sharpening, grain and compression."""
    rgb = cv2.transform(rgb, cv2.Rodrigues(rng.uniform(-0.14, 0.14) * GREY_AXIS)[0])
    rgb = cv2.LUT(rgb, (255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3))).round().astype(np.uint8))
    coarse, sharpened, grainy, squeezed = rng.random(4) < (0.25, 0.4, 0.25, 0.4)
    if coarse:
        side = round(len(rgb) * rng.uniform(0.45, 0.9))
        rgb = cv2.resize(cv2.resize(rgb, (side, side)), rgb.shape[:2])
    if sharpened:
        amount = rng.uniform(0.3, 1.5)
        rgb = cv2.addWeighted(rgb, 1 + amount, blurred(rgb, rng.uniform(0.003, 0.006)), -amount, 0)
    if grainy:
        grain = rng.uniform(0.02, 0.08)
        rgb = cv2.addWeighted(rgb, 1, rng.integers(0, 256, rgb.shape, np.uint8), grain, -127.5 * grain)
    return compressed(rgb, int(rng.integers(30, 90))) if squeezed else rgb
