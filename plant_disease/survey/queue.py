"""What a survey leaves for its review: the model, the crop, and the photos in the order in which to show them."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from plant_disease.errors import UserError

QUEUE = ".review.json"


@dataclass(frozen=True)
class Queue:
    model: str  # A shipped name, or a path from the survey's folder, as the photos' are.
    crop: str | None
    photos: list[list[str]]  # Each one's plot and path, and then its copies' paths.
    seals: dict[str, int] = field(default_factory=dict)  # A checksum of each result, as it was written.

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def of(cls, folder: Path) -> Queue:
        try:
            found = cls(**json.loads((folder / QUEUE).read_bytes()))
            photos = [[plot, *(os.path.join(folder, p) for p in (path, *more))] for plot, path, *more in found.photos]
            model = os.path.join(folder, found.model) if "/" in found.model else found.model
            return cls(model, found.crop, photos, found.seals)
        except (OSError, ValueError, TypeError) as error:
            raise UserError(
                f"{folder} holds no survey; make one with: plant-disease survey PHOTOS --out DIR"
            ) from error
