"""The model folder: written whole or not at all, checked on opening, and holding no code."""

import io
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.errors import UserError
from plant_disease.files import refuse_existing, staged

CARD, HEAD, BACKBONE, WEIGHTS, SPLITS = "model.json", "head.npz", "backbone.tflite", "weights.safetensors", "splits.csv"
RANGES, QUICK, MEMORY = "ranges.json", "quick.tflite", "memory.npz"
SHIPPED = Path(__file__).with_name("shipped")
DEFAULT = "field"


def shipped_names() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


def locate(model: str | os.PathLike[str]) -> Path:
    """A shipped name always means the shipped model; "./field" is a folder of that name."""
    if isinstance(model, str) and model in shipped_names():
        return SHIPPED / model
    if not Path(model).is_dir():
        raise UserError(f"{os.fspath(model)} is neither a shipped model ({', '.join(shipped_names())}) nor a folder")
    return Path(model)


class ModelFolder:
    def __init__(self, model: str | os.PathLike[str] = DEFAULT) -> None:
        self.path = locate(model)
        with self.opening(CARD):
            self.card = Card.from_json((self.path / CARD).read_bytes())
        content = self.read(HEAD)
        with self.opening(HEAD), np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            self.head = Head(**arrays)
            if len(self.head.bias) != len(self.card.classes):
                raise ValueError(f"it has {len(self.head.bias)} classes and {CARD} has {len(self.card.classes)}")

    def read(self, name: str) -> bytes:
        with self.opening(name):
            content = (self.path / name).read_bytes()
            if zlib.crc32(content) != self.card.checksums[name]:
                raise ValueError("it has changed since it was written")
            return content

    @contextmanager
    def opening(self, name: str) -> Iterator[None]:
        refusal = f"cannot open the model {self.path}"
        try:
            yield
        except UserError as error:
            raise UserError(f"{refusal}: {error}") from error
        except FileNotFoundError as error:
            raise UserError(f"{refusal}: it has no {name}") from error
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RuntimeError) as error:
            raise UserError(f"{refusal}: {name} is damaged ({error})") from error


def write_folder(out: Path, card: Card, head: Head, files: Mapping[str, bytes]) -> None:
    """`files` holds the backbone, the weights and any records of the run."""
    refuse_existing(out)
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **{name: np.asarray(value, np.float32) for name, value in vars(head).items()})
    files = {**files, HEAD: packed.getvalue()}
    checked = (BACKBONE, HEAD, WEIGHTS, RANGES, *sorted(files.keys() & {QUICK, MEMORY}))
    card = replace(card, checksums={name: zlib.crc32(files[name]) for name in checked})
    with staged(out) as partial:
        partial.mkdir()
        for name, content in {**files, CARD: card.to_json().encode()}.items():
            (partial / name).write_bytes(content)
