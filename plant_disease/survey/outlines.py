"""What each photo looked like when it was labelled. Cameras reuse names, and a label must not pass to another leaf."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from plant_disease.datasets.duplicates import ALIKE, SIDE, fingerprint, outline
from plant_disease.errors import PhotoError
from plant_disease.files import write_text
from plant_disease.imaging.decode import read


def fingerprint_of(image: Image.Image) -> np.ndarray:
    return fingerprint(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BOX)))


@lru_cache(4096)
def outline_of(path: str, size: int) -> list[float]:
    """`size` keeps the cache from answering for a file that has changed."""
    return [round(value, 3) for value in outline(fingerprint_of(read(path))[None])[0].tolist()]


class Outlines:
    """By each photo's path from the survey's folder: its label, its size in bytes and its outline."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / ".labelled.json"

    def read(self) -> dict[str, tuple[str, int, list[float]]]:
        with suppress(FileNotFoundError, ValueError):  # Without it, each label is taken as written.
            return dict(json.loads(self.path.read_bytes()))
        return {}

    def note(self, photo: str, label: str) -> None:
        """A photo that cannot be read is refused, as nobody can have seen it."""
        path = os.path.join(self.folder, photo)
        size = os.path.getsize(path)
        write_text(self.path, json.dumps(self.read() | {photo: (label, size, outline_of(path, size))}))

    def outdated(self) -> set[tuple[str, str]]:
        """The real path and label of each photo that is now another. One that was only tagged or turned is the same."""
        found = set()
        for photo, (label, size, before) in self.read().items():
            path = os.path.join(self.folder, photo)
            with suppress(OSError, PhotoError):
                if (now := os.path.getsize(path)) != size and np.dot(outline_of(path, now), before) < ALIKE:
                    found.add((os.path.realpath(path), label))
        return found
