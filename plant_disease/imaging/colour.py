"""From a photo's own colours to sRGB: by its ICC profile, or by the H.273 codes (`nclx`) of HEIC and AVIF."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

D65 = (0.3127, 0.329)
# x and y of red, green, blue and white, by code (H.273, table 2). Any other counts as sRGB.
PRIMARIES = {
    1: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), D65),  # sRGB
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), D65),  # BT.2020
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.314, 0.351)),  # DCI-P3
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), D65),  # Display P3
}
NCLX = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
GRID = 52  # Points a side in the table: every fifth level.


def from_srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def from_pq(signal: np.ndarray) -> np.ndarray:
    """BT.2100, table 4, with white at 203 cd/m² (BT.2408)."""
    power = signal ** (1 / 78.84375)
    return np.asarray(((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610) * 10_000 / 203)


def from_hlg(signal: np.ndarray) -> np.ndarray:
    """BT.2100, table 5, on a display of 1,000 cd/m², with white at 203."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(scene * (scene @ (0.2627, 0.678, 0.0593))[:, None] ** 0.2 * 1000 / 203)


# From signal to light, by code (H.273, table 3). As in viewers, the curves of BT.709 and its kin count as sRGB's.
CURVES: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    16: from_pq,
    18: from_hlg,
}


def avif_codes(head: bytes) -> dict[str, int]:
    """Pillow does not pass on an AVIF's codes. They are returned as pillow-heif gives a HEIC's."""
    found = NCLX.search(head.partition(b"mdat")[0])
    return {"color_primaries": ord(found[1]), "transfer_characteristics": ord(found[2])} if found else {}


def to_srgb(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    """`image` is RGB or CMYK, and `info` is that of its file."""
    if profile := info.get("icc_profile"):
        if transform := icc_transform(profile, image.mode):
            image = transform.apply(image)
    elif codes := info.get("nclx_profile"):
        primaries, curve = codes["color_primaries"], codes["transfer_characteristics"]
        if primaries in PRIMARIES.keys() - {1} or curve in CURVES:
            image = image.filter(nclx_table(primaries, curve))
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(16)
def icc_transform(profile: bytes, mode: str) -> Any:
    """The conversion out of an embedded profile (Display P3, Adobe RGB, a press's CMYK), or None if there is none."""
    from PIL import ImageCms

    with suppress(OSError, ImageCms.PyCMSError):  # Viewers too ignore a profile that is broken or for another mode.
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            return ImageCms.buildTransform(
                source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
            )
    return None


def to_xyz(primaries: int) -> np.ndarray:
    """The matrix from linear RGB, scaled so that white is (1, 1, 1) whatever the primaries' own."""
    points = np.array([(x, y, 1 - x - y) for x, y in PRIMARIES.get(primaries, PRIMARIES[1])]).T
    return np.asarray(points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3]) / points[:, 3:])


@lru_cache(4)
def nclx_table(primaries: int, curve: int) -> Any:
    from PIL import ImageFilter

    signal = np.indices((GRID,) * 3).reshape(3, -1).T[:, ::-1] / (GRID - 1)  # Red changes fastest.
    light = CURVES.get(curve, from_srgb)(signal) @ np.linalg.solve(to_xyz(1), to_xyz(primaries)).T
    light /= light.max(1, keepdims=True).clip(1)  # What is brighter than white keeps its hue.
    # Colours outside sRGB stay negative, for Pillow to clip after it has interpolated.
    srgb = np.where(abs(light) <= 0.0031308, 12.92 * light, np.sign(light) * (1.055 * abs(light) ** (1 / 2.4) - 0.055))
    return ImageFilter.Color3DLUT(GRID, srgb.astype(np.float32))
