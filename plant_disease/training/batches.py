"""What the network sees in each step. All of it follows from the seed, so a resumed run sees the same batches."""

from typing import NamedTuple, SupportsIndex

import numpy as np
import pandas as pd
from PIL import Image

from plant_disease.datasets.augment import random_view
from plant_disease.datasets.cache import pixels
from plant_disease.datasets.camera import retaken
from plant_disease.datasets.drawn import branch, pattern
from plant_disease.datasets.macb import apply_transform, macb_plan
from plant_disease.datasets.paste import pasted
from plant_disease.datasets.photos import FIELD, LAB, OTHER, Photos, mapped
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.runner import LEVEL, enhanced
from plant_disease.imaging.decode import squash
from plant_disease.imaging.lighting import Change
from plant_disease.labels.label import Label
from plant_disease.training.linear import RULED_OUT
from plant_disease.training.recipe import Draw, Recipe

# Photos, their targets, and each one's weight in the loss. A target's rows are the class shares and offsets to the
# logits; any further rows hold a lesson's features.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
Example = tuple[np.ndarray, np.ndarray, float]
LESSON_SHARE = 0.3  # Of a photo's target, what goes to the teacher's probabilities.


class Lessons(NamedTuple):
    rows: np.ndarray  # Each training photo's row in the other two, or -1.
    probabilities: np.ndarray
    features: np.ndarray


class Batches:
    """The photos in order, for validation. With `even_sources`, field photos together count as much as the rest."""

    def __init__(
        self, photos: Photos, card: Card, batch: int, change: Change = np.asarray, even_sources: bool = False
    ) -> None:
        self.card, self.batch, self.change = card, batch, change
        self.places = list(zip(photos.shard, photos.slot, strict=True))
        self.labels = photos.class_numbers(card.classes)
        self.settings = photos.setting
        self.steps, self.target_rows = -(-len(photos) // batch), 2
        field = (self.settings == FIELD) & even_sources
        self.weights = np.where(field, 1 / max(field.sum(), 1), 1 / max((~field).sum(), 1))
        self.weights /= self.weights.mean()

    def photo(self, number: SupportsIndex) -> np.ndarray:
        return pixels(*self.places[number])

    def target(self, number: int) -> np.ndarray:
        target = np.zeros((self.target_rows, len(self.card.classes)), np.float32)
        target[0, self.labels[number]] = 1
        return target

    def example(self, position: int) -> Example:
        number = position % len(self.places)  # The last batch is filled up, with no weight, to keep one shape.
        return self.change(self.photo(number)), self.target(number), self.weights[number] * (position == number)

    def examples(self, positions: range) -> list[Example]:
        return list(map(self.example, positions))

    def unscaled(self, step: int, part: slice) -> Batch:
        """With the photos as bytes. `part` is this host's share of the batch."""
        positions = range(step * self.batch, (step + 1) * self.batch)[part]
        views, targets, weights = zip(*self.examples(positions), strict=True)
        inputs = [enhanced(squash(Image.fromarray(view), self.card.size), self.card) for view in views]
        return np.stack(inputs), np.stack(targets), np.array(weights, np.float32)

    def get(self, step: int, part: slice = slice(None)) -> Batch:
        pixels, targets, weights = self.unscaled(step, part)
        return pixels * LEVEL, targets, weights


class TrainingBatches(Batches):
    def __init__(self, photos: Photos, card: Card, recipe: Recipe, seed: int, lessons: Lessons | None = None) -> None:
        super().__init__(photos, card, recipe.length.batch)
        self.recipe, self.seed, self.lessons = recipe, seed, lessons
        self.target_rows += -(-lessons.features.shape[1] // len(card.classes)) if lessons else 0
        self.pool = (
            macb_plan(self.labels) if recipe.draw.sampling == "macb" else (np.arange(len(photos)), photos.transform)
        )
        self.chances = sampling_chances(photos, recipe.draw)
        self.steps = -(-(recipe.length.epoch_photos or len(self.pool[0])) // self.batch)
        self.scenes = np.flatnonzero(self.settings == FIELD)
        lab = np.flatnonzero(self.settings == LAB)
        self.lab_leaves = {label: lab[self.labels[lab] == label] for label in set(self.labels[lab])}
        self.field_offsets = self.source_offsets() * recipe.objective.source_prior
        self.neighbours = healthy_neighbours(photos)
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

    def examples(self, positions: range) -> list[Example]:
        """CutMix takes its square from the view before, which is already made."""
        rngs = [np.random.default_rng([self.seed, self.epoch, position]) for position in positions]
        made = [self.view(self.plan[position], rng) for position, rng in zip(positions, rngs, strict=True)]
        return [
            (*(cut_mixed(*made[i], *made[i - 1], rng) if rng.random() < self.recipe.views.mix else made[i]), 1.0)
            for i, rng in enumerate(rngs)
        ]

    def view(self, entry: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        number, views = self.pool[0][entry], self.recipe.views
        view, target = apply_transform(self.photo(number), self.pool[1][entry], rng), self.target(number)
        setting, strength, whole = self.settings[number], views.augment, True

        def chance(share: float) -> bool:
            return bool(share) and rng.random() < share

        if setting == FIELD:
            target[1] = self.field_offsets
            healthy = self.neighbours.get(Label.of(self.card.classes[self.labels[number]]).crop)
            if healthy is not None and chance(views.branch):
                view = branch(view, lambda: self.photo(rng.choice(healthy)), rng)
                strength, whole = min(strength, 0.1), False  # Any closer crop could lose the one sick leaf.
        elif setting == LAB and views.paste and len(self.scenes):
            strength /= 2  # A lab leaf fills its photo, so a close crop would often miss the symptoms.
            if chance(views.paste):
                others = rng.choice(self.lab_leaves[self.labels[number]], rng.integers(3))
                view = pasted([*map(self.photo, others), view], self.photo(rng.choice(self.scenes)), rng)
        elif setting == OTHER and len(self.scenes) and chance(views.patterns):
            view, whole = pattern(self.photo(rng.choice(self.scenes)), rng), False
        if whole and self.lessons and (row := self.lessons.rows[number]) >= 0:
            target[0] += LESSON_SHARE * (self.lessons.probabilities[row] - target[0])
            target[2:].flat[: self.lessons.features.shape[1]] = self.lessons.features[row]
        view = random_view(view, strength, rng) if strength else view
        return (retaken(view, rng) if chance(views.camera) else view), target


def cut_mixed(
    view: np.ndarray, target: np.ndarray, other: np.ndarray, its_target: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    view, target, side = view.copy(), target.copy(), int(len(view) * np.sqrt(rng.uniform(0.05, 0.5)))
    y, x = rng.integers(len(view) - side + 1, size=2)
    view[y : y + side, x : x + side] = other[y : y + side, x : x + side]
    target[0] += np.float32((side / len(view)) ** 2) * (its_target[0] - target[0])
    target[1], target[2:] = np.maximum(target[1], its_target[1]), 0
    return view, target


def healthy_neighbours(photos: Photos) -> dict[str | None, np.ndarray]:
    """By crop, the numbers of its healthy field photos."""
    return {
        label.crop: rows
        for (name, setting), rows in photos.rows_by("label", "setting").items()
        if setting == FIELD and (label := Label.of(name)).healthy
    }


def sampling_chances(photos: Photos, draw: Draw) -> np.ndarray:
    """Classes come up by the square root of their size, times any emphasis; `shares` then sets each setting's part."""
    table = pd.DataFrame({"setting": photos.setting, "label": photos.label}, dtype=object)
    chances = table.groupby(["setting", "label"]).label.transform("size") ** -0.5
    for names in (photos.dataset, mapped(photos.label, lambda label: Label.of(label).crop or label)):
        chances *= [draw.emphasis.get(name, 1) for name in names]
    if draw.shares:
        chances *= table.setting.map(draw.shares).fillna(0) / chances.groupby(table.setting).transform("sum")
    return np.asarray(chances / chances.sum(), float)
