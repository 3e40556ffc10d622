"""Training runs that experiments share. A run is known by its photos, network, recipe and seed, and is done once."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from experiments.common.setting import Setting, code_hash, photos_hash, short_hash
from plant_disease.datasets.cache import cached
from plant_disease.datasets.split import SHARES, split
from plant_disease.diagnosis.head import softmax
from plant_disease.files import staged
from plant_disease.imaging.lighting import Change
from plant_disease.models.presets import preset_card
from plant_disease.models.pretrained import load_pretrained
from plant_disease.models.store import Trained, arrays, assign, build
from plant_disease.progress import log
from plant_disease.training.batches import Batches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.finish import finish_weights
from plant_disease.training.linear import Linear, choose_linear
from plant_disease.training.network import train_network
from plant_disease.training.prepare import described
from plant_disease.training.recipes import Recipe
from plant_disease.training.start import inherit, keras_features


def at_size(photos: pd.DataFrame, size: int, seed: int, shares: tuple[float, float, float] = SHARES) -> pd.DataFrame:
    """Cached at `size` and split, less any class that has no training photos."""
    photos = split(cached(photos, size), seed, shares)
    return photos[photos.label.isin(side(photos, "train").label)]


def side(photos: pd.DataFrame, name: str) -> pd.DataFrame:
    return photos[photos.split == name]


def fewer(photos: pd.DataFrame, seed: int, **per_class: float) -> pd.DataFrame:
    """At most so many photos per data set and class, on the named sides."""
    rank = photos.sample(frac=1, random_state=seed).groupby(["dataset", "label", "split"]).cumcount()
    return photos[rank.reindex(photos.index) < photos.split.map(per_class).fillna(np.inf)]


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

    def features(self, photos: pd.DataFrame, change: Change = np.asarray) -> np.ndarray:
        return keras_features(self.network, Batches(photos, self.trained.card, 16, change))

    def folder(self, photos: pd.DataFrame) -> Path:
        """A model folder of it, calibrated on the validation photos."""
        if not (path := self.setting.runs / self.name / "model").exists():
            finish_weights(self.trained.card, self.trained.arrays, photos[photos.split != "test"], path, {})
        return path

    def answers(
        self, photos: pd.DataFrame, change: Change = np.asarray, called: str = ""
    ) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and the true classes (-1 for one that the model lacks). `called` names the change."""
        path = self.setting.runs / self.name / f"answers-{short_hash(photos_hash(photos), called)}.safetensors"
        if not path.exists():
            kernel, bias = self.layer
            with staged(path) as partial:
                safetensors.numpy.save_file({"logits": self.features(photos, change) @ kernel + bias}, partial)
        return softmax(safetensors.numpy.load_file(path)["logits"]), pd.Index(self.trained.card.classes).get_indexer(
            photos.label
        )

    def right(self, photos: pd.DataFrame, change: Change = np.asarray, called: str = "") -> np.ndarray:
        probabilities, labels = self.answers(photos, change, called)
        return np.asarray(probabilities.argmax(1) == labels)


def learn(setting: Setting, photos: pd.DataFrame, preset: str, recipe: Recipe, start: Learned | None = None) -> Learned:
    """From `start`, else from the network's ImageNet weights if the recipe allows; never from a shipped model."""
    card = described(preset_card(preset, [], **recipe.options), photos)
    photos = photos[photos.label.isin(card.classes) & (photos.split != "test")]
    known = card.options, asdict(recipe), setting.seed, start and start.name
    name = f"{preset}-{short_hash(code_hash(), photos_hash(photos), *known)}"
    checkpoint = Checkpoint(setting.runs / name)
    if not checkpoint.has("finished"):
        log.info(f"Training {name} on {len(side(photos, 'train')):,} photos.")
        train_network(photos, card, recipe, checkpoint, setting.seed, [start.trained] if start else [])
        (checkpoint.path / "finished").touch()
    progress, counts = checkpoint.load(STATE)[1], photos.split.value_counts()
    scores = [100 * epoch["val_accuracy"] for epoch in progress.history]
    late = len(scores) * 3 // 4 or 1
    paths = f" ({' and '.join(card.paths)} path{'s' * (len(card.paths) > 1)})" * (card.architecture == "mobres")
    about = (
        f"`{preset}`{paths} at {card.size} px, {recipe.optimizer.title()}, {len(scores)} epochs of "
        f"{progress.step * recipe.batch // len(scores):,} views of {counts['train']:,} photos; the best score on "
        f"{counts['val']:,} validation photos was {max(scores[:late]):.1f} by epoch {late}, and "
        f"{max(scores):.1f} by the last"
    )
    return Learned(name, Trained(card, checkpoint.load(BEST)[0]), setting, about)


def last_layer(setting: Setting, photos: pd.DataFrame, start: str | Learned, size: int) -> Learned:
    """A new last layer on a fixed network: a preset's pretrained one, or a run's."""
    photos, classes = photos[photos.split != "test"], sorted(set(side(photos, "train").label))
    photos = photos[photos.label.isin(classes)]
    card = (
        preset_card(start, classes, size=size)
        if isinstance(start, str)
        else replace(start.trained.card, classes=classes)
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
        batches = Batches(photos, card, 16)
        features = keras_features(network, batches)
        train, val = (
            (features[rows], batches.labels[rows]) for rows in (photos.split == "train", photos.split == "val")
        )
        network.get_layer("logits").set_weights(choose_linear(train, val, len(classes))[0])
        checkpoint.save(BEST, arrays(network), Progress())
    about = f"a last layer on fixed features at {size} px, fitted on {len(side(photos, 'train')):,} photos"
    return Learned(name, Trained(card, checkpoint.load(BEST)[0]), setting, about)
