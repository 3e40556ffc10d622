"""What the network sees in each step. All of it follows from the seed, so a resumed run sees the same batches."""

import numpy as np
import pandas as pd
from PIL import Image

from plant_disease.datasets.augment import random_view
from plant_disease.datasets.cache import pixels
from plant_disease.datasets.macb import apply_transform, macb_plan
from plant_disease.datasets.paste import pasted
from plant_disease.datasets.photos import FIELD, LAB, Photos, mapped
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.runner import prepare
from plant_disease.imaging.decode import squash
from plant_disease.imaging.lighting import Change
from plant_disease.labels.label import Label
from plant_disease.training.linear import RULED_OUT
from plant_disease.training.recipe import Draw, Recipe

# Photos; targets, as [class shares, offsets to the logits] per photo; and each photo's weight in the loss.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]


class Batches:
    """The photos in order, for validation. With `even_sources`, field photos together count as much as the rest."""

    def __init__(
        self, photos: Photos, card: Card, batch: int, change: Change = np.asarray, even_sources: bool = False
    ) -> None:
        self.card, self.batch, self.change = card, batch, change
        self.places = list(zip(photos.shard, photos.slot, strict=True))
        self.labels = photos.class_numbers(card.classes)
        self.settings = photos.setting
        self.steps = -(-len(photos) // batch)
        field = (self.settings == FIELD) & even_sources
        self.weights = np.where(field, 1 / max(field.sum(), 1), 1 / max((~field).sum(), 1))
        self.weights /= self.weights.mean()

    def photo(self, number: int) -> np.ndarray:
        return pixels(*self.places[number])

    def target(self, number: int) -> np.ndarray:
        target = np.zeros((2, len(self.card.classes)), np.float32)
        target[0, self.labels[number]] = 1
        return target

    def example(self, position: int) -> tuple[np.ndarray, np.ndarray, float]:
        number = position % len(self.places)  # The last batch is filled up, with no weight, to keep one shape.
        return self.change(self.photo(number)), self.target(number), self.weights[number] * (position == number)

    def get(self, step: int, part: slice = slice(None)) -> Batch:
        """`part` is this host's share of the batch."""
        positions = range(step * self.batch, (step + 1) * self.batch)[part]
        views, targets, weights = zip(*map(self.example, positions), strict=True)
        inputs = [prepare(squash(Image.fromarray(view), self.card.size), self.card) for view in views]
        return np.stack(inputs), np.stack(targets), np.array(weights, np.float32)


class TrainingBatches(Batches):
    def __init__(self, photos: Photos, card: Card, recipe: Recipe, seed: int) -> None:
        super().__init__(photos, card, recipe.length.batch)
        self.recipe, self.seed = recipe, seed
        self.pool = (
            macb_plan(self.labels) if recipe.draw.sampling == "macb" else (np.arange(len(photos)), photos.transform)
        )
        self.chances = sampling_chances(photos, recipe.draw)
        self.steps = -(-(recipe.length.epoch_photos or len(self.pool[0])) // self.batch)
        self.scenes = np.flatnonzero(self.settings == FIELD)
        lab = np.flatnonzero(self.settings == LAB)
        self.lab_leaves = {label: lab[self.labels[lab] == label] for label in set(self.labels[lab])}
        self.field_offsets = self.source_offsets() * recipe.objective.source_prior
        self.start_epoch(0)

    def source_offsets(self) -> np.ndarray:
        """Take the classes that have no field photos out of a field photo's softmax.

        Otherwise every field photo is evidence against them, and the network learns that a field rules them out.
        """
        offsets = np.zeros(len(self.card.classes), np.float32)
        offsets[list(set(self.lab_leaves) - set(self.labels[self.scenes]))] = RULED_OUT
        return offsets

    def start_epoch(self, epoch: int) -> None:
        rng, count = np.random.default_rng([self.seed, epoch]), self.steps * self.batch
        weighted = self.recipe.draw.sampling == "weighted"
        # Systematic sampling: each photo comes up as often as its chance says, to within one.
        spaced = np.searchsorted(self.chances.cumsum()[:-1], (np.arange(count) + rng.random()) / count)
        self.epoch, self.plan = epoch, np.resize(rng.permutation(spaced if weighted else len(self.pool[0])), count)

    def example(self, position: int) -> tuple[np.ndarray, np.ndarray, float]:
        rng = np.random.default_rng([self.seed, self.epoch, position])
        view, target = self.view(self.plan[position], rng)
        if rng.random() < self.recipe.views.mix:
            other, its_target = self.view(rng.choice(self.plan), rng)
            side = int(len(view) * np.sqrt(rng.uniform(0.05, 0.5)))
            y, x = rng.integers(len(view) - side + 1, size=2)
            view[y : y + side, x : x + side] = other[y : y + side, x : x + side]
            share = np.float32((side / len(view)) ** 2)
            target = np.stack([(1 - share) * target[0] + share * its_target[0], np.maximum(target[1], its_target[1])])
        return view, target, 1.0

    def view(self, entry: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        number, transform = self.pool[0][entry], self.pool[1][entry]
        view, target, strength = (
            apply_transform(self.photo(number), transform, rng),
            self.target(number),
            self.recipe.views.augment,
        )
        if self.settings[number] == FIELD:
            target[1] = self.field_offsets
        elif self.settings[number] == LAB and self.recipe.views.paste and len(self.scenes):
            strength /= 2  # A lab leaf fills its photo, so a close crop would often miss the symptoms.
            if rng.random() < self.recipe.views.paste:
                others = rng.choice(self.lab_leaves[self.labels[number]], rng.integers(3))
                view = pasted([*map(self.photo, others), view], self.photo(rng.choice(self.scenes)), rng)
        return (random_view(view, strength, rng) if strength else view), target


def sampling_chances(photos: Photos, draw: Draw) -> np.ndarray:
    """Classes come up by the square root of their size, times any emphasis; `shares` then sets each setting's part."""
    table = pd.DataFrame({"setting": photos.setting, "label": photos.label}, dtype=object)
    chances = table.groupby(["setting", "label"]).label.transform("size") ** -0.5
    for names in (photos.dataset, mapped(photos.label, lambda label: Label.of(label).crop or label)):
        chances *= [draw.emphasis.get(name, 1) for name in names]
    if draw.shares:
        chances *= table.setting.map(draw.shares).fillna(0) / chances.groupby(table.setting).transform("sum")
    return np.asarray(chances / chances.sum(), float)
