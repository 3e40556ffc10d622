"""Illumination-adaptive contrast enhancement (IACE), from the HFA-Net paper."""

import cv2
import numpy as np

CLIP_LIMIT = 2.0
TILES = 8


def adaptive_gamma(mean: float) -> float:
    """The exponent that takes a mean grey level in [0, 1] to 0.5, within limits."""
    return float(np.clip(np.log(0.5) / np.log(np.clip(mean, 1e-6, 1 - 1e-6)), 0.5, 2.0))


def gamma_table(mean: float) -> np.ndarray:
    return np.round(255 * (np.arange(256) / 255) ** adaptive_gamma(mean)).astype(np.uint8)


def iace(rgb: np.ndarray) -> np.ndarray:
    """CLAHE on lightness, then adaptive gamma. Takes and returns uint8 RGB."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(CLIP_LIMIT, (TILES, TILES)).apply(lab[..., 0].copy())
    rgb = cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
    return cv2.LUT(rgb, gamma_table(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).mean() / 255))
