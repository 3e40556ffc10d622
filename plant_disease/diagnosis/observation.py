"""All that is kept of a photo once the network has seen it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from plant_disease.diagnosis.quality import quality_rows

SIDE = 16
SAME = 12  # No cell of a copy's thumbnail is further off than this. Other photos of one class were 38 or more.


@dataclass(frozen=True)
class Observation:
    path: str | None
    features: np.ndarray
    quality: np.ndarray
    thumbnail: np.ndarray
    blemish: float = 0.0


class Pass(NamedTuple):
    """A photo's way through the network."""

    path: str | None
    pixels: np.ndarray
    shape: tuple[int, int]  # Before it was squashed to `pixels`.
    features: np.ndarray
    blemish: float
    maps: list[np.ndarray]  # Kept only for a lone photo: those of `mobres` take 17 MB.


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    gap = None if len(pixels) % SIDE else 1  # Quicker, but lopsided unless the cells are whole pixels.
    return np.asarray(Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BOX, reducing_gap=gap))


def observations_of(passes: Sequence[Pass], iace: bool) -> list[Observation]:
    qualities = quality_rows([one.pixels for one in passes], [one.shape for one in passes], iace)
    return [
        Observation(one.path, one.features, quality, thumbnail(one.pixels), one.blemish)
        for one, quality in zip(passes, qualities, strict=True)
    ]


def originals(observations: Sequence[Observation], poor: np.ndarray) -> np.ndarray:
    """The indices of one photo from each set of copies (re-saved, resized, mirrored or turned): its first good one."""
    cells = np.array([seen.thumbnail for seen in observations], np.int16)
    ways = [side[:, ::y, ::x] for side in (cells, cells.swapaxes(1, 2)) for y in (1, -1) for x in (1, -1)]
    prints = (
        np.sort([way[:, : SIDE // 2, : SIDE // 2] for way in ways], 0).swapaxes(0, 1).reshape(len(observations), -1)
    )
    kept: list[int] = []
    for i in np.argsort(poor, kind="stable"):
        if (np.abs(prints[kept] - prints[i]).max(1) > SAME).all():
            kept.append(i)
    return np.sort(kept)
