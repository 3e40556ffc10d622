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

    def figure(self) -> Image.Image:
        return draw_figure(self.photo, self.diagnosis, self.label, self.maps)

    def png(self) -> bytes:
        self.figure().save(out := io.BytesIO(), "PNG", compress_level=1)
        return out.getvalue()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the figure, in the format that the extension names."""
        path, source = Path(path), self.diagnosis.path
        if source and path.exists() and os.path.exists(source) and path.samefile(source):
            raise UserError(f"{path} is the photo itself; save the figure under another name")
        with staged(path) as partial:
            self.figure().save(partial, None if path.suffix else "PNG", compress_level=1, quality=92)
        return path

    def save_maps(self, path: str | os.PathLike[str]) -> None:
        with staged(Path(path)) as partial, partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **self.maps)

    def to_dict(self) -> dict[str, Any]:
        scores = {"faithfulness": self.faithfulness} if self.faithfulness else {}
        return {**self.diagnosis.to_dict(), "explained": self.label, **scores}
