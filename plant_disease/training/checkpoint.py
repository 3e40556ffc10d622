"""A run in progress: what is being trained, its best weights so far, and all that it needs to go on."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import CARD, SPLITS
from plant_disease.errors import UserError
from plant_disease.files import staged
from plant_disease.partials import holding

BEST, STATE = "best.safetensors", "state.safetensors"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    hardware: str = ""
    history: list[dict[str, float]] = field(default_factory=list)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def beside(cls, out: Path) -> Checkpoint:
        return cls(Path(f"{out.resolve()}.checkpoint"))

    def create(self, card: Card, splits: bytes) -> None:
        for name, content in {CARD: card.to_json().encode(), SPLITS: splits}.items():
            with staged(self.path / name) as partial:
                partial.write_bytes(content)

    def card(self) -> Card:
        try:
            return Card.from_json((self.path / CARD).read_bytes())
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise UserError(f"{self.path} is not a checkpoint that can be read: {error}") from error

    @contextmanager
    def held(self) -> Iterator[None]:
        """By one run at a time on each host."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(
                    holding(Path(f"{self.path}.lock{os.environ.get('KERAS_DISTRIBUTION_PROCESS_ID', '')}"))
                )
            except TimeoutError as error:
                raise UserError(f"another run is training into {self.path}") from error
            yield

    def stage(self, name: str) -> Checkpoint:
        return Checkpoint(self.path / name)

    def begun(self) -> bool:
        return any(self.path.rglob(STATE))

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def save(self, name: str, arrays: dict[str, np.ndarray], progress: Progress) -> None:
        with staged(self.path / name) as partial:
            partial.write_bytes(save(arrays, {"progress": json.dumps(asdict(progress))}))

    def load(self, name: str) -> tuple[dict[str, np.ndarray], Progress]:
        if not self.has(name):
            raise UserError(f"{self.path} has no {name}: the run has not finished an epoch")
        try:
            with safe_open(self.path / name, "numpy") as file:
                names = file.keys()
                return {key: file.get_tensor(key) for key in names}, Progress(**json.loads(file.metadata()["progress"]))
        except (SafetensorError, TypeError) as error:
            raise UserError(f"{self.path / name} is damaged: {error}") from error
