"""`train`: decide what to start from and how, then run it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from plant_disease.datasets.cache import cached
from plant_disease.datasets.record import seen_splits
from plant_disease.datasets.scan import Sources, scan
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import DEFAULT, SPLITS, ModelFolder
from plant_disease.errors import UserError, require
from plant_disease.files import refuse_existing
from plant_disease.models.presets import preset_card
from plant_disease.progress import log
from plant_disease.training.checkpoint import Checkpoint
from plant_disease.training.finish import finish
from plant_disease.training.head_only import train_head
from plant_disease.training.prepare import described, usable_split
from plant_disease.training.recipes import Recipe, find_recipe
from plant_disease.training.resume import as_started


@cache
def has_gpu() -> bool:
    """Whether training would run on a GPU. A backend is slow to import, so it is asked only if there is a driver."""
    if not find_spec("keras") or not shutil.which("nvidia-smi"):
        return False
    choose_backend()
    from plant_disease.training.engine import find_engine

    if not (gpu := find_engine().gpu):
        remedy = (
            "On Windows, TensorFlow uses one only under WSL2" if os.name == "nt" else 'Try pip install ".[train,cuda]"'
        )
        log.warning(f"An NVIDIA driver is installed, but Keras sees no GPU. {remedy}.")
    return gpu


def choose_backend() -> None:
    if not find_spec("tensorflow"):
        os.environ.setdefault("KERAS_BACKEND", "jax")


def as_parent_had_them(photos: pd.DataFrame, parent: ModelFolder | None) -> pd.DataFrame:
    """A photo that the parent was trained on must not become a held-out photo."""
    if not parent:
        return photos
    recorded = seen_splits(photos, parent.path / SPLITS)
    if moved := int(((recorded == "train") & photos.split.isin(["val", "test"])).sum()):
        log.warning(f"Moved {moved:,} held-out photos to training, as {parent.path} was trained on them.")
    return photos.assign(split=recorded.where((recorded == "train") | (photos.split == ""), photos.split))


def starting_card(preset: str | None, parent: ModelFolder | None, recipe: Recipe, seed: int) -> Card:
    if preset:
        card = preset_card(preset, [], **recipe.options)
    else:
        assert parent
        old = parent.card
        options = old.options | recipe.options
        card = Card(old.architecture, options, options.pop("iace", old.iace), old.paths, [])
    start = {"name": parent.path.name, "training": parent.card.training} if parent else None
    credits = parent.card.training.get("credits", []) if parent else []
    return replace(card, training={"from": start, "seed": seed, "credits": credits})


def train(
    data: Sources,
    out: Path,
    preset: str | None = None,
    start: str | None = None,
    head_only: bool | None = None,
    recipe: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    subset: str | None = None,
    teacher: str | None = None,
) -> Card | Checkpoint:
    """Returns the new model's card or, where TensorFlow is not the backend, the checkpoint for `finish`."""
    refuse_existing(out)
    checkpoint = Checkpoint.beside(out)
    resuming = checkpoint.begun()
    if resuming and not resume:
        raise UserError(f"{checkpoint.path} holds an earlier run: add --resume to go on with it, or remove it")
    parent = ModelFolder(start or DEFAULT) if start or not preset else None
    whole_network = recipe or epochs or teacher or resuming
    if head_only and (whole_network or (preset and start)):
        raise UserError(
            "--head-only takes one of --from and --model, and no --recipe, --epochs, --teacher or checkpoint"
        )
    if head_only is None and not (preset or whole_network or has_gpu()):
        log.info(
            "No GPU, so only the last layer is trained. --fine-tune trains the whole network: slower, often better."
        )
        head_only = True
    chosen = find_recipe(recipe or "tuned")
    chosen = replace(chosen, epochs=epochs or chosen.epochs)
    card = starting_card(preset, parent, chosen, seed)
    photos = as_parent_had_them(scan(data, subset), parent)
    out.parent.mkdir(parents=True, exist_ok=True)
    if head_only:
        return train_head(photos, card, parent, out, seed)

    require("train", "Training a whole network", "keras")
    choose_backend()
    tutor = ModelFolder(teacher) if teacher else None
    run = {"recipe": asdict(chosen), "teacher": tutor and {"name": tutor.path.name, "training": tutor.card.training}}
    card = replace(card, training=card.training | run | ({"summary": chosen.about} if chosen.about else {}))

    import keras

    from plant_disease.models.store import Trained
    from plant_disease.training.forecast import forecast
    from plant_disease.training.stages import train_stages

    with alone(checkpoint):
        if not resuming:
            forecast(photos, card, chosen)
        decoded = cached(photos, chosen.cache_size(card))
        photos = usable_split(decoded, seed, chosen.drop_conflicts)
        if resuming:
            photos, card = as_started(checkpoint, card, decoded, photos), checkpoint.card()
        else:
            card = described(card, photos)
        train_stages(
            photos, card, chosen, checkpoint, seed, *(Trained.of(one) if one else None for one in (parent, tutor))
        )
        if keras.backend.backend() != "tensorflow":
            return checkpoint
        card = finish(checkpoint, photos, out)
        shutil.rmtree(checkpoint.path)
        return card


@contextmanager
def alone(checkpoint: Checkpoint) -> Iterator[None]:
    """One run at a time on each host."""
    path = Path(f"{checkpoint.path}.lock{os.environ.get('KERAS_DISTRIBUTION_PROCESS_ID', '')}")
    try:
        held = FileLock(path, timeout=0).acquire()
    except Timeout as error:
        raise UserError(f"another run is training into {checkpoint.path}") from error
    try:
        with held:
            yield
    finally:
        with suppress(OSError):  # Only once released: Windows cannot unlink a file that is open.
            path.unlink()
