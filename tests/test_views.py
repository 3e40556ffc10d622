"""What training shows a network beyond plain augmentation, and the lessons that go with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease.datasets.cache import cached
from plant_disease.datasets.camera import retaken
from plant_disease.datasets.drawn import branch, pattern
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.scan import scan
from plant_disease.models.networks import preset_card
from plant_disease.training.batches import LESSON_SHARE, Lessons, TrainingBatches, sampling_chances
from plant_disease.training.recipe import Draw, Recipe
from tests.helpers import write_classes

RED, GREEN = (np.full((48, 48, 3), colour, np.uint8) for colour in ((200, 0, 0), (0, 200, 0)))
CLASSES = {"Apple___healthy": (20, 200, 20), "Apple___rust": (200, 20, 20), "Pear___rust": (200, 20, 20)}


@given(st.integers(0, 10_000))
def test_a_branch_keeps_its_one_sick_leaf(seed):
    view = branch(RED, GREEN.copy, np.random.default_rng(seed))
    assert view.shape == RED.shape and 0.05 < np.mean(view[..., 0] > 100) < 0.36


@given(st.integers(0, 10_000))
def test_another_camera_leaves_green_green(seed):
    rng = np.random.default_rng(seed)
    assert retaken(GREEN, rng).mean((0, 1)).argmax() == 1 and pattern(GREEN, rng).shape == GREEN.shape


def test_emphasis_goes_by_crop_and_by_data_set():
    photos = Photos.of(["Apple___rust", "Pear___rust", "Other_plant", "Plum___rust"], dataset=["a", "a", "a", "b"])
    chances = sampling_chances(photos, Draw(emphasis={"Pear": 2, "Other_plant": 3, "b": 4}))
    assert chances == pytest.approx([0.1, 0.2, 0.3, 0.4])


def test_a_branch_keeps_the_label_and_loses_the_lesson(tmp_path):
    write_classes(tmp_path, 2, CLASSES)
    photos = cached(scan([tmp_path]), 32)
    card, recipe = preset_card("mobilenetv2", photos.classes, size=32), Recipe().changed(batch=6, branch=1.0)
    lessons = Lessons(np.arange(6), np.full((6, 3), 1 / 3, np.float32), np.arange(1, 25.0).reshape(6, 4))
    batches = TrainingBatches(photos, card, recipe, 0, lessons)
    for number, view, target in zip(batches.plan, *batches.get(0)[:2], strict=True):
        pear = photos.label[number] == "Pear___rust"  # No healthy pear leaf to put it among.
        assert target[0, batches.labels[number]] == pytest.approx(1 - pear * LESSON_SHARE * 2 / 3)
        assert list(target[2:].ravel()) == [*(lessons.features[number] * pear), 0, 0]
        assert view.mean((0, 1)).argmax() == (not pear)
