"""Lab leaves cut out and laid on field backgrounds, so that the background says nothing about the class."""

from collections.abc import Sequence

import cv2
import numpy as np

from plant_disease.datasets.augment import relit
from plant_disease.datasets.macb import turn, warp
from plant_disease.imaging.lighting import blurred


def leaf_mask(rgb: np.ndarray) -> np.ndarray:
    """255 on the leaf. Lab backdrops are grey, mauve or black; leaves and lesions lean to green or yellow."""
    light, a, b = cv2.split(cv2.cvtColor(cv2.blur(rgb, (3, 3)), cv2.COLOR_RGB2LAB))
    lean = np.where(light > 20, b.astype(np.int16) - a, -20)  # 0 for grey; a black shadow has no reliable hue.
    border = np.concatenate([lean[0], lean[-1], lean[:, 0], lean[:, -1]])
    backdrop = np.clip(np.percentile(border, 40), -12, 3)
    rough = cv2.morphologyEx((lean > backdrop + 9).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    rough = cv2.morphologyEx(rough, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9)))
    outlines, _ = cv2.findContours(rough, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros_like(rough)
    if outlines:
        cv2.drawContours(mask, [max(outlines, key=cv2.contourArea)], -1, (255,), cv2.FILLED)
    # Where no leaf stands out, the whole photo is kept: a wrong cut could lose the symptoms.
    return cv2.erode(mask, np.ones((3, 3), np.uint8)) if mask.mean() > 20 else np.full_like(mask, 255)


def pasted(leaves: Sequence[np.ndarray], scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small, soft piece of `scene` behind `leaves`. The last leaf lies on top, near the middle."""
    zoom = rng.uniform(1.5, 3)
    corner = rng.choice([-0.5, 0.5], 2) * (zoom - 1)  # The scene's own subject is usually central.
    view = blurred(warp(scene, zoom * np.eye(2), corner), rng.uniform(0.002, 0.02))
    for i, leaf in enumerate(leaves, 1):
        scale, spread = (rng.uniform(0.6, 1.35), 0.12) if i == len(leaves) else (rng.uniform(0.45, 1.0), 0.5)
        matrix = scale * np.diag([rng.uniform(0.7, 1.1), 1]) @ turn(rng.uniform(0, 360))
        shift = rng.uniform(-spread, spread, 2)
        mask = warp(leaf_mask(leaf), matrix, shift, cv2.BORDER_CONSTANT)
        alpha = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.5, 1.2)).astype(np.float32) / 255
        view = cv2.blendLinear(warp(sunlit(leaf, rng), matrix, shift), view, alpha, 1 - alpha)
    return view


def sunlit(leaf: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Picked leaves under lab light are duller and bluer than leaves on the plant."""
    gain = np.array([1.05, 1.12, 0.85]) ** rng.uniform(0, 2)
    return relit(cv2.transform(leaf, np.diag(gain)), 0.6, rng)
