"""`train --add`: new classes are learned, old ones kept, and no photo that was taught is scored."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plant_disease import UserError, load, train
from plant_disease.labels.adopt import adopted
from plant_disease.training.memory import Memory
from plant_disease.training.rehearse import Rehearsal
from tests.helpers import COLOURS, TINY, command, write_classes

BLUE, PINK = {"Plum___rust": (40, 60, 200)}, {"peas___Pink spot": (220, 60, 200)}


@pytest.fixture(scope="module")
def parent(classes, tmp_path_factory):
    return train(classes, tmp_path_factory.mktemp("parent") / "model", from_=TINY, head_only=True).folder.path


def labels_of(model, folder):
    return {found.label for found in model.diagnose_many(folder)}


def test_it_learns_twice_and_keeps_all_it_knew(parent, classes, tmp_path):
    first = write_classes(tmp_path / "first", 10, BLUE, 1)
    done = command("train", first, "--add", "--from", parent, "--out", tmp_path / "a", without=["tensorflow", "keras"])
    assert "held back in turn: 0.0% right" in done.stdout and "The old classes: 100.0% right" in done.stdout
    model = train(write_classes(tmp_path / "second", 10, PINK, 2), tmp_path / "b", from_=tmp_path / "a", add=True)
    assert model.classes == [*COLOURS, "Plum___rust", "Pea___Pink spot"]
    fresh = write_classes(tmp_path / "fresh", 5, COLOURS | BLUE | PINK, 3)
    assert [labels_of(model, fresh / name) for name in COLOURS | BLUE | PINK] == [{one} for one in model.classes]
    assert {found.verdict for found in model.diagnose_many(fresh / "Plum___rust")} >= {"diagnosed"}
    assert model.card.training.added.local.after.accuracy > 0.8
    with pytest.raises(UserError, match="trained on all of these"):
        model.evaluate(first)
    assert model.evaluate(classes).photos == load(parent).evaluate(classes).photos < 60


def test_test_photos_are_scored_and_not_learned(parent, tmp_path):
    write_classes(tmp_path / "photos/train", 1, BLUE, 1)
    write_classes(tmp_path / "photos/test", 3, BLUE, 2)
    card = train(tmp_path / "photos", tmp_path / "m", from_=parent, add=True).card
    assert (card.training.added.photos, card.training.added.local, card.scores["photos/test"].photos) == (1, None, 3)
    assert card.min_confidence_by_class["Plum___rust"] >= 0.9


def test_what_cannot_be_added_says_what_to_do(parent, classes, tmp_path):
    with pytest.raises(UserError, match=r"no memory.npz.*--head-only"):
        train(classes, tmp_path / "m", from_=TINY, add=True)
    with pytest.raises(UserError, match="--add takes no"):
        train(classes, tmp_path / "m", from_=parent, add=True, epochs=2)
    assert not (tmp_path / "m").exists()


def test_plain_training_on_known_classes_points_to_add(parent, tmp_path, caplog):
    photos = write_classes(tmp_path / "photos", 6, {"Bean___rust": COLOURS["Bean___rust"]} | BLUE, 4)
    train(photos, tmp_path / "m", from_=parent, head_only=True)
    assert "will not know its other 2; with --add it keeps them" in caplog.text


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("apple scab", "Apple___Apple_scab"),
        ("Apples___Scab", "Apple___Apple_scab"),
        ("maize___Healthy leaf", "Corn_(maize)___healthy"),
        ("maize___tar_spot", "Corn___tar_spot"),
        ("Rice___Blast", "Rice___Blast"),
        ("Other_plant", "Other_plant"),
    ],
)
def test_a_name_means_the_models_own_class_or_crop(name, label):
    assert adopted(name, ["Apple___Apple_scab", "Corn_(maize)___healthy", "Not_a_leaf"]) == label


def test_a_class_without_a_crop_joins_only_others_without():
    assert adopted("scab", ["rust", "healthy"]) == "scab"
    with pytest.raises(UserError, match="names no crop"):
        adopted("healthy", ["Apple___healthy", "Pear___healthy"])


@given(st.integers(0, 1000))
def test_rehearsal_keeps_the_old_answers_on_photos_it_never_saw(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(4, 40)).astype(np.float32)
    photos = centres[:, None] + rng.normal(0, 0.4, (4, 60, 40)).astype(np.float32)
    layer = centres[:3].T / 4, -np.square(centres[:3]).sum(1) / 8
    kernel, bias = Rehearsal(layer, photos[:3, :30].reshape(-1, 40), 4).fit(photos[3, :10, None], np.full(10, 3))
    assert ((photos[:, 30:] @ kernel + bias).argmax(2) == np.arange(4)[:, None]).mean(1).min() > 0.9


def test_memory_holds_a_few_photos_of_each_class_and_no_test_photo(parent):
    memory = Memory.read(load(parent).folder)
    assert np.bincount(memory.labels[~memory.held]).tolist() == [14] * 3 and memory.held.sum() == 6
    assert (load(parent).head.logits(memory.features).argmax(1) == memory.labels).mean() > 0.9
