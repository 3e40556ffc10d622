"""memory.npz: the features of a few photos of each class, which `train --add` rehearses in place of the photos."""

import io
from dataclasses import dataclass

import numpy as np

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.folder import MEMORY, ModelFolder
from plant_disease.errors import UserError

KEPT = {"train": 16, "val": 10, "test": 0}  # Photos of each data set and class.


@dataclass(frozen=True)
class Memory:
    features: np.ndarray
    labels: np.ndarray  # Class numbers.
    held: np.ndarray  # Validation photos, which are never rehearsed, and show what an addition costs.

    @classmethod
    def of(cls, photos: Photos, features: np.ndarray, classes: list[str]) -> Memory:
        rows = photos.changed(slot=np.arange(len(photos))).at_most(0, **KEPT).slot
        return cls(features[rows], photos.class_numbers(classes)[rows], photos.split[rows] == "val")

    @classmethod
    def read(cls, folder: ModelFolder) -> Memory:
        if MEMORY not in folder.card.checksums:
            raise UserError(
                f"{folder.path} holds no {MEMORY} to rehearse its classes from, as an earlier version wrote it. "
                f"Make it again with `plant-disease train ITS_PHOTOS --from {folder.path} --head-only --out NEW`, "
                "and add to NEW"
            )
        content = folder.read(MEMORY)
        with folder.opening(MEMORY), np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(arrays["levels"] * arrays["step"] + arrays["lowest"], arrays["labels"], arrays["held"])

    def __getitem__(self, rows: np.ndarray) -> Memory:
        return Memory(*(values[rows] for values in vars(self).values()))

    def __add__(self, other: Memory) -> Memory:
        return Memory(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def to_bytes(self) -> bytes:
        """Each feature in 256 steps of its own range."""
        lowest, step = self.features.min(0), np.ptp(self.features, axis=0) / 255 + np.float32(1e-12)
        levels = np.rint((self.features - lowest) / step).astype(np.uint8)
        np.savez(out := io.BytesIO(), levels=levels, lowest=lowest, step=step, labels=self.labels, held=self.held)
        return out.getvalue()
