"""A diagnosis with its maps."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from plant_disease.diagnosis.result import Diagnosis
from plant_disease.errors import UserError
from plant_disease.explain.figure import draw_figure
from plant_disease.files import staged


@dataclass(frozen=True)
class Explanation:
    diagnosis: Diagnosis
    label: str  # The class that the maps are of.
    maps: dict[str, np.ndarray]  # By "method" or "method_path". Signed, over the squashed photo; high is evidence for.
    photo: Image.Image  # Upright, at the size that the figure shows.
    pixels: np.ndarray  # As the model saw it.
    faithfulness: dict[str, dict[str, float]] = field(default_factory=dict)
    undrawn: list[str] = field(default_factory=list)  # Maps that the figure leaves out.

    def figure(self) -> Image.Image:
        drawn = {name: values for name, values in self.maps.items() if name not in self.undrawn}
        return draw_figure(self.photo, self.diagnosis, self.label, drawn)

    def png(self) -> bytes:
        self.figure().save(out := io.BytesIO(), "PNG", compress_level=1)
        return out.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()

    def target(self, path: str | os.PathLike[str]) -> Path:
        source = self.diagnosis.path
        if source and os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise UserError(f"{os.fspath(path)} is the photo itself; save under another name")
        return Path(path)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the figure, in the format that the extension names."""
        path = self.target(path)
        if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp", ".pdf", ".tif", ".tiff"):
            raise UserError(f"a figure's name must end in .png, .jpg, .webp, .tif or .pdf; received {path}")
        with staged(path) as partial:
            self.figure().save(partial, compress_level=1)
        return path

    def save_maps(self, path: str | os.PathLike[str]) -> None:
        with staged(self.target(path)) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **self.maps)

    def to_dict(self) -> dict[str, Any]:
        scores = {"faithfulness": self.faithfulness} if self.faithfulness else {}
        return {**self.diagnosis.to_dict(), "explained": self.label, **scores}
