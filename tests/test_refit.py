"""A head that is mixed with newly fitted ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plant_disease
from plant_disease import UserError, train
from plant_disease.datasets.photos import Photos
from plant_disease.training.refit import LAB_PHOTOS, refit_photos, refitted_head
from tests.helpers import TINY, tiny_recipe


def examples(classes, seed):
    labels = np.arange(300) % classes
    return np.float32(np.eye(6)[labels] + np.random.default_rng(seed).normal(0, 0.2, (300, 6))), labels


@pytest.mark.parametrize("classes", [2, 4])
def test_the_new_heads_make_up_for_a_noisy_trained_one(classes):
    trained = np.eye(6, classes, dtype=np.float32), np.zeros(classes, np.float32)
    trained[0][5, 0] = 10  # This feature is noise.
    kernel, bias = refitted_head(trained, *examples(classes, 0))
    features, labels = examples(classes, 1)
    before, after = (
        np.mean(logits.argmax(1) == labels) for logits in (features @ trained[0], features @ kernel + bias)
    )
    assert after > before + 0.15


@given(st.floats(0.01, 100))
def test_the_trained_heads_scale_changes_no_ones_say(scale):
    kernel, bias = np.eye(6, 3, dtype=np.float32), np.zeros(3, np.float32)
    plain, scaled = (refitted_head((kernel * factor, bias), *examples(3, 0))[0] for factor in (1, scale))
    assert scaled / scale == pytest.approx(plain, abs=1e-4)


def test_only_lab_photos_are_thinned():
    photos = Photos.of(["Bean___rust"] * 400, setting=["lab", "field"] * 200, split=["train"] * 400)
    kept = list(refit_photos(photos, 0).setting)
    assert (kept.count("lab"), kept.count("field")) == (LAB_PHOTOS, 200)


def test_a_refit_changes_the_head_alone(classes, tmp_path):
    recipe, before = tiny_recipe(tmp_path, refit=True), plant_disease.load(TINY)
    with pytest.raises(UserError, match="refit needs a trained head"):
        train([classes], tmp_path / "fresh", model="mobres-residual", recipe=recipe)
    after = train([classes], tmp_path / "m", from_=TINY, recipe=recipe)
    assert after.folder.read("weights.safetensors") == before.folder.read("weights.safetensors")
    assert not np.allclose(after.head.kernel, before.head.kernel)
    assert after.card.training.steps == 0 and after.card.scores["crop/test"].accuracy > 0.9


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_refit_is_refused_where_no_class_varies(repeats):
    features = np.tile(np.eye(3, dtype=np.float32), (repeats, 1))
    with pytest.raises(UserError, match="several photos"):
        refitted_head((features[:3], np.zeros(3)), features, features.argmax(1))
