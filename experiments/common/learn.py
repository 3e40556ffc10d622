"""Training runs that experiments share. A run is known by its photos, network, recipe and seed, and is done once."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from experiments.common.setting import Setting, code_hash, photos_hash, short_hash
from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.split import SHARES, split
from plant_disease.diagnosis.head import softmax
from plant_disease.files import staged
from plant_disease.imaging.lighting import Change
from plant_disease.models.networks import preset_card
from plant_disease.models.store import Trained, arrays, assign, build, load_pretrained
from plant_disease.progress import log
from plant_disease.training.batches import Batches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.finish import finish_weights
from plant_disease.training.linear import Linear, fit_split
from plant_disease.training.network import train_network
from plant_disease.training.prepare import with_classes_of
from plant_disease.training.recipe import Recipe
from plant_disease.training.start import inherit, keras_features


def at_size(photos: Photos, size: int, seed: int, shares: tuple[float, float, float] = SHARES) -> Photos:
    """Cached at `size` and split, less any class that has no training photos."""
    photos = split(cached(photos, size), seed, shares)
    return photos.of_classes(photos.side("train").label)


@dataclass(frozen=True)
class Learned:
    name: str
    trained: Trained
    setting: Setting
    about: str  # The network, size, length and photos that were really used.

    @property
    def layer(self) -> Linear:
        return self.trained.arrays["logits/kernel"], self.trained.arrays["logits/bias"]

    @cached_property
    def network(self) -> Any:
        return assign(build(self.trained.card), self.trained.arrays)

    def features(self, photos: Photos, change: Change = np.asarray) -> np.ndarray:
        return keras_features(self.network, Batches(photos, self.trained.card, 16, change))

    def folder(self, photos: Photos) -> Path:
        """A model folder of it, calibrated on the validation photos."""
        if not (path := self.setting.runs / self.name / "model").exists():
            finish_weights(self.trained.card, self.trained.arrays, photos.side("train", "val"), path, {})
        return path

    def answers(self, photos: Photos, change: Change = np.asarray, called: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and the true classes (-1 for one that the model lacks). `called` names the change."""
        path = self.setting.runs / self.name / f"answers-{short_hash(photos_hash(photos), called)}.safetensors"
        if not path.exists():
            kernel, bias = self.layer
            with staged(path) as partial:
                safetensors.numpy.save_file({"logits": self.features(photos, change) @ kernel + bias}, partial)
        return softmax(safetensors.numpy.load_file(path)["logits"]), photos.class_numbers(self.trained.card.classes)

    def right(self, photos: Photos, change: Change = np.asarray, called: str = "") -> np.ndarray:
        probabilities, labels = self.answers(photos, change, called)
        return np.asarray(probabilities.argmax(1) == labels)


def learn(setting: Setting, photos: Photos, preset: str, recipe: Recipe, start: Learned | None = None) -> Learned:
    """From `start`, else from the network's ImageNet weights if the recipe allows; never from a shipped model."""
    card = with_classes_of(preset_card(preset, [], **recipe.options), photos)
    photos = photos.of_classes(card.classes).side("train", "val")
    known = card.options, recipe.to_dict(), setting.seed, start and start.name
    name = f"{preset}-{short_hash(code_hash(), photos_hash(photos), *known)}"
    checkpoint = Checkpoint(setting.runs / name)
    if not checkpoint.has("finished"):
        log.info(f"Training {name} on {len(photos.side('train')):,} photos.")
        train_network(photos, card, recipe, checkpoint, setting.seed, [start.trained] if start else [])
        (checkpoint.path / "finished").touch()
    progress, counts = checkpoint.load(STATE)[1], Counter(photos.split)
    scores = [100 * epoch["val_accuracy"] for epoch in progress.history]
    late = len(scores) * 3 // 4 or 1
    names = card.network_paths
    paths = f" ({' and '.join(names)} path{'s' * (len(names) > 1)})" if "paths" in card.options else ""
    views = progress.step * recipe.length.batch // len(scores)
    about = (
        f"`{preset}`{paths} at {card.size} px, {recipe.update.optimizer.title()}, {len(scores)} epochs of {views:,} "
        f"views of {counts['train']:,} photos; the best score on {counts['val']:,} validation photos was "
        f"{max(scores[:late]):.1f} by epoch {late}, and {max(scores):.1f} by the last"
    )
    return Learned(name, Trained(card, checkpoint.load(BEST)[0]), setting, about)


def last_layer(setting: Setting, photos: Photos, start: str | Learned, size: int) -> Learned:
    """A new last layer on a fixed network: a preset's pretrained one, or a run's."""
    classes = photos.side("train").classes
    photos = photos.side("train", "val").of_classes(classes)
    card = (
        preset_card(start, classes, size=size)
        if isinstance(start, str)
        else replace(start.trained.card.resized(size), classes=classes)
    )
    source = start if isinstance(start, str) else start.name
    name = f"last-layer-{short_hash(code_hash(), photos_hash(photos), source, size)}"
    checkpoint = Checkpoint(setting.runs / name)
    if not checkpoint.has(BEST):
        network = build(card)
        if isinstance(start, str):
            load_pretrained(network, card)
        else:
            inherit(network, card, start.trained)
        features = keras_features(network, Batches(photos, card, 16))
        network.get_layer("logits").set_weights(fit_split(photos, features, classes)[0])
        checkpoint.save(BEST, arrays(network), Progress())
    about = f"a last layer on fixed features at {size} px, fitted on {len(photos.side('train')):,} photos"
    return Learned(name, Trained(card, checkpoint.load(BEST)[0]), setting, about)
