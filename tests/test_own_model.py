"""A model trained on a user's few photos."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import plant_disease
from plant_disease import train
from plant_disease.cli.models import show_card
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.split import split
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.verdict import DIAGNOSED, Judge
from plant_disease.training.calibrate import calibrate
from plant_disease.training.linear import fit_linear, folds
from tests.helpers import TINY, write_classes

CLASSES = ["blight", "healthy", "rust", "spot"]


def listed(labels, seed, copies=-1):
    return split(Photos.of(labels, copies=copies), seed)


def diagnosed(each, seed):
    """The share of new photos that is diagnosed, for four taught classes and a fifth. Features are noisy clusters."""
    rng = np.random.default_rng(seed)
    centres = 3 + 3.5 * np.eye(5, 24)
    labels, new = np.repeat(range(4), each), np.repeat(range(5), 200)
    features, fresh = (rng.normal(centres[rows]) for rows in (labels, new))
    photos = listed(np.array(CLASSES)[labels], seed)
    card = Card("mobres", {"size": 32}, False, [], CLASSES).noting(folds=len(folds(photos)), regularisation=0.1)
    rows = photos.split == "train"
    card, head = calibrate(card, fit_linear(features[rows], labels[rows], 4, 0.1), photos, features)
    verdicts = Judge(card).verdicts(head.probabilities(head.logits(fresh)), head.novelty(fresh))
    return (verdicts == DIAGNOSED).reshape(5, -1).mean(1)


@pytest.mark.parametrize("each", [10, 300])
def test_an_untaught_disease_is_mostly_unsure_whatever_the_seed(each):
    shares = np.array([diagnosed(each, seed) for seed in range(4)])
    assert shares[:, 4].max() < 0.4 and shares[:, :4].mean(1).min() > 0.4


@given(st.integers(0, 1000), st.integers(25, 80))
def test_folds_keep_copies_together_and_never_use_test_photos(seed, count):
    rng = np.random.default_rng(seed)
    copies = rng.integers(count, size=count)
    photos = listed(np.array(CLASSES)[copies % 3], seed, copies)
    checked = np.zeros(count)
    for fit, held in folds(photos):
        assert not set(copies[fit]) & set(copies[held]) and "test" not in set(photos.split[fit | held])
        assert set(photos.label[held]) <= set(photos.label[fit])
        checked += held
    assert checked.max() == 1


def test_ten_photos_a_class_are_cross_validated_and_train_says_how_rough_that_is(tmp_path, capsys):
    card = train([write_classes(tmp_path / "crop", 10)], tmp_path / "m", from_=str(TINY), head_only=True).card
    assert card.training.cross_validation.photos == 24 and card.photo_limits == {}
    show_card("m", card)
    assert "24 photos show only that it is right between 86% and 100%" in capsys.readouterr().out


def test_a_model_trained_on_long_grey_photos_takes_them(tmp_path):
    data = write_classes(tmp_path / "crop", 10, {"pale": (200, 200, 200), "dull": (80, 80, 80)})
    for path in data.rglob("*.png"):
        Image.open(path).resize((256, 64)).save(path)
    assert set(train([data], tmp_path / "m", from_=str(TINY), head_only=True).card.photo_limits) == {"grey", "long"}
    model, photo = plant_disease.load(tmp_path / "m"), Image.open(data / "pale/0.png")
    assert model.diagnose(photo).reason != "poor_photo"
    assert model.diagnose(photo.point(lambda value: value // 12)).flaw == "dark"
