import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease.imaging.iace import adaptive_gamma, gamma_table, iace
from plant_disease.imaging.lighting import CORRUPTIONS, LEVELS
from tests.helpers import texture


@pytest.mark.parametrize(("mean", "gamma"), [(0.5, 1), (0.25, 0.5), (0.5**0.5, 2), (0.5**1.25, 0.8), (0, 0.5), (1, 2)])
def test_gamma_takes_the_mean_to_a_half_within_limits(mean, gamma):
    assert adaptive_gamma(mean) == pytest.approx(gamma)


def test_gamma_table():
    assert gamma_table(0.25)[[0, 64, 255]].tolist() == [0, 128, 255]  # 255 * sqrt(64 / 255) = 127.7


def test_a_flat_grey_worked_out_by_hand():
    # Grey 50 has L = 53 of 255. A tile of 1,024 pixels is clipped at 8, and the other 1,016 spread over the levels:
    # 3 each and one more for the first 248. Up to level 53 that is 54 * 4 + 8 = 224, so L is 224 * 255 / 1024 = 56,
    # which is grey 52.5. Its gamma is log 0.5 / log(52.5 / 255) = 0.44, held at 0.5: 255 * sqrt(52.5 / 255) = 115.7.
    assert set(iace(np.full((256, 256, 3), 50, np.uint8)).ravel()) <= {115, 116}


@given(st.integers(0, 1000))
def test_iace_narrows_a_difference_in_light(seed):
    photo = np.asarray(texture(seed, (90, 130, 80)))
    dark, bright = LEVELS["dark 25%"](photo), LEVELS["bright 25%"](photo)
    assert abs(iace(bright).mean() - iace(dark).mean()) < (bright.mean() - dark.mean()) / 3


def test_lighting_scales_and_clips():
    assert LEVELS["bright 25%"](np.array([[[100, 220, 0]]], np.uint8)).tolist() == [[[125, 255, 0]]]


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_corruptions_change_a_photo_mildly(name):
    photo = np.asarray(texture(0, (150, 120, 60), 256))
    assert 0 < np.abs(CORRUPTIONS[name](photo).astype(int) - photo).mean() < 35
