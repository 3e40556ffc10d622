"""Mean-augmentation class balancing (MACB), from the HFA-Net paper: a plan of (photo, transform) pairs."""

import cv2
import numpy as np

from plant_disease.imaging.lighting import noisy

PHASES = (("turn 90", "turn 135", "turn 180"), ("mirror", "flip", "shear"), ("zoom", "shift"))


def turn(degrees: float) -> list[list[float]]:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return [[cos, sin], [-sin, cos]]


MATRICES = {
    **{f"turn {degrees}": turn(degrees) for degrees in (90, 135, 180)},
    "mirror": [[-1, 0], [0, 1]],
    "flip": [[1, 0], [0, -1]],
    "shear": [[1, 0.2], [0, 1]],
    "zoom": [[1.2, 0], [0, 1.2]],
    "shift": [[1, 0], [0, 1]],
}


def macb_plan(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Photo numbers and their transforms ("" for an original).

    In each phase, every class that is under the mean at the phase's start gains copies of each of its originals.
    """
    _, classes, originals = np.unique(labels, return_inverse=True, return_counts=True)
    counts = originals.copy()
    parts = {"": np.arange(len(labels))}
    for phase in PHASES:
        under = counts < counts.mean()
        parts |= dict.fromkeys(phase, np.flatnonzero(under[classes]))
        counts += under * originals * len(phase)
    return np.concatenate(list(parts.values())), np.repeat(list(parts), [len(part) for part in parts.values()])


def warp(rgb: np.ndarray, matrix: np.ndarray, shift: np.ndarray, border: int = cv2.BORDER_REFLECT_101) -> np.ndarray:
    """Apply a 2x2 matrix about the centre, then shift by a share of the side."""
    side = len(rgb)
    centre = np.full(2, (side - 1) / 2)
    return cv2.warpAffine(rgb, np.c_[matrix, centre - matrix @ centre + shift * side], (side, side), borderMode=border)


def apply_transform(rgb: np.ndarray, name: str, rng: np.random.Generator) -> np.ndarray:
    if not name:
        return rgb
    shift = np.array([40, 30]) / 256 * (name == "shift")
    moved = warp(rgb, np.array(MATRICES[name], float), shift)
    return noisy(moved, 0.25 * float(rgb.std()), rng) if name == "shift" else moved
