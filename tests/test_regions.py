"""Healthy must hold for every part of a photo, and a disease's map peaks where the leaf is not green."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.regions import blemish_of, shares
from plant_disease.diagnosis.runner import pooled
from plant_disease.diagnosis.verdict import DIAGNOSED, LOW_CONFIDENCE, UNSURE, Judge
from plant_disease.explain.focus import focused, tint_of
from plant_disease.training.calibrate import harder_sources
from plant_disease.training.caution import slow_to_clear

CARD = Card("toy", {"size": 4}, False, ["toy"], ["Pea___healthy", "Pea___rust"], 0.6, max_blemish=0.3)
JUDGE = Judge(CARD)
HEAD = Head(np.eye(2), np.zeros(2), np.array(1), np.zeros(2), np.zeros((2, 1)))


@given(st.integers(1, 15), st.integers(1, 15))
def test_the_corner_regions_make_up_the_photo(height, width):
    weights = shares(height, width)
    assert weights.sum(1) == pytest.approx(1, 1e-5)
    assert weights[[0, 2, 6, 8]].mean(0) == pytest.approx(1 / (height * width), 1e-5)


def test_one_sick_corner_bars_healthy_but_no_disease():
    grid = np.tile([4.0, 0], (4, 4, 1))
    grid[0, 0] = 0, 12  # Its region's logits are 3 and 3; the whole photo's 3.75 and 0.75.
    blemish, whole = blemish_of(HEAD, JUDGE, [grid], pooled([grid])), HEAD.probabilities(pooled([grid])[None])
    assert blemish == pytest.approx(0.5) and JUDGE.verdicts(whole, 0) == DIAGNOSED
    assert JUDGE.rule(whole, 0, blemish=blemish) == (UNSURE, LOW_CONFIDENCE)
    assert JUDGE.verdicts(whole[:, ::-1], 0, blemish=1.0) == DIAGNOSED


def test_focus_moves_the_peak_only_within_the_strong_part():
    photo = np.tile([0.2, 0.6, 0.2], (4, 4, 1))
    photo[0, 1] = photo[3, 3] = 0.5, 0.3, 0.1
    plain = np.array([[1, 0.8, 0, 0], [0, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 0.5]])
    found = focused(plain, tint_of(photo))
    assert found.argmax() == 1 and (found[1:] == plain[1:]).all()


def test_healthy_needs_the_confidence_that_its_own_photos_get():
    photos = Photos.of(["Pea___healthy"] * 21 + ["Pea___rust"] * 21, split="val")
    confidence = np.r_[np.linspace(0.9, 1, 21) - 1e-6, np.linspace(0.45, 0.05, 21)]
    blemish = np.r_[np.linspace(0.41, 0.01, 21), np.ones(21)]
    card = slow_to_clear(CARD, HEAD, photos, np.log([confidence, 1 - confidence]).T, blemish)
    assert card.min_confidence_by_class == {"Pea___healthy": 0.92} and card.max_blemish == 0.3


def test_limits_come_from_the_harder_sources():
    sources, right = np.repeat(["easy", "hard"], 100), np.arange(200) < 160
    assert set(sources[harder_sources(sources, right, np.ones(200, bool))]) == {"hard"}
    assert harder_sources(sources, right, np.arange(200) < 199).sum() == 199  # Too few of them.
