import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plant_disease
from plant_disease import UserError
from plant_disease.diagnosis import wording
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder, shipped_names, write_folder
from plant_disease.diagnosis.observation import SAME, thumbnail
from plant_disease.diagnosis.verdict import VERDICTS, Judge
from plant_disease.imaging.decode import squash
from tests.helpers import COLOURS, TINY, encoded, texture

CLASSES = ["Bean___healthy", "Bean___rust", "Fig___healthy", "Not_a_leaf"]
CARD = Card("mobres", {"size": 32}, False, [], CLASSES, min_confidence=0.7, max_novelty=0.5, lab_only=["Bean___rust"])


def verdict(probabilities, novelty=0.0, crop=None):
    judge, rows = Judge(CARD), np.array([probabilities])
    return VERDICTS[judge.verdicts(judge.within(rows, crop) if crop else rows, np.array([novelty]))[0]]


def test_verdicts():
    assert verdict([0.8, 0.1, 0.1, 0]) == "diagnosed"
    assert verdict([0.6, 0.3, 0.1, 0]) == "unsure"
    assert verdict([0.8, 0.1, 0.1, 0], novelty=0.6) == "unsure"
    assert verdict([0.3, 0.1, 0.1, 0.5]) == "not_a_leaf"


def test_naming_the_crop():
    assert verdict([0.5, 0.05, 0.45, 0], crop="Bean") == "diagnosed"
    assert verdict([0.02, 0, 0.98, 0], crop="Bean") == "unsure"  # It looks like nothing of that crop.
    assert verdict([0.4, 0, 0, 0.6], crop="Bean") == "not_a_leaf"
    assert verdict([0, 0.4, 0.6, 0], crop="Fig") == "unsure"  # Its only class gains nothing by being the only one.


@given(st.lists(st.floats(0.001, 1), min_size=4, max_size=4))
def test_a_named_crop_never_lowers_its_classes_nor_sums_past_one(values):
    row = np.array([values]) / sum(values)
    limited = Judge(CARD).within(row, "Bean")[0]
    assert limited.sum() <= 1 + 1e-9
    assert (limited[:2] >= row[0, :2] - 1e-9).all()


def test_caveats_say_what_was_not_checked():
    caveats = wording.caveats_by_crop(CARD)
    assert "not checked for any disease" in caveats["Fig"][0]
    assert "only one disease (rust)" in caveats["Bean"][0]
    assert "rust could not be ruled out" in caveats["Bean"][1]


@pytest.mark.parametrize("classes", [["Fig___healthy", "Fig___rust", "Fig___spot"], ["healthy", "rust", "spot"]])
def test_every_diagnosis_says_that_an_untaught_disease_may_get_its_name(classes):
    ((caveat,),) = wording.caveats_by_crop(replace(CARD, classes=[*classes, "Other_plant", "Not_a_leaf"])).values()
    assert "only rust, spot; a condition that it was never taught" in caveat


def test_every_kind_of_input_gives_one_answer(field, leaf, leaf_file):
    answers = [
        field.diagnose(photo).top for photo in (leaf_file, str(leaf_file), encoded(leaf), leaf, np.asarray(leaf))
    ]
    assert answers == [answers[0]] * 5


def test_a_crop_limits_every_candidate(field, leaf):
    found = field.diagnose(leaf, crop="maize", top=10)
    assert [one.label[:4] for one in found.top] == ["Corn"] * 6
    assert found.verdict == "unsure"
    assert wording.MOVE_CLOSER in found.advice and wording.NAME_THE_CROP not in found.advice


def test_many_threads_give_the_single_threaded_answers(field, leaf):
    photos = [leaf.rotate(15 * i) for i in range(24)]
    alone = [field.diagnose(photo) for photo in photos]
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(field.diagnose, photos * 2)) == alone * 2
    assert list(field.diagnose_many(photos)) == alone


def test_a_batch_reads_only_a_little_ahead(tiny):
    taken = []
    photos = (taken.append(i) or texture(0) for i in range(100_000))
    next(plant_disease.load(tiny).diagnose_many(photos))
    assert len(taken) < 1000


def test_format_1_opens_and_answers_as_it_did():
    """tests/fixtures/format-1 stands for the folders that users have stored. Never rewrite it."""
    model = plant_disease.load(TINY)
    recorded = json.loads(TINY.with_suffix(".json").read_text())
    for label, colour in COLOURS.items():
        found = model.diagnose(np.full((32, 32, 3), colour, np.uint8))
        assert (found.label, found.confidence) == (label, pytest.approx(recorded[label], abs=1e-3))


@pytest.mark.parametrize("name", ["model.json", "head.npz", "backbone.tflite"])
@pytest.mark.parametrize("harm", [lambda content: content[:-40], lambda content: b"[]", None])
def test_a_damaged_folder_is_refused(tiny, name, harm):
    (tiny / name).write_bytes(harm((tiny / name).read_bytes())) if harm else (tiny / name).unlink()
    with pytest.raises(UserError, match=f"cannot open the model.*{name}"):
        plant_disease.load(tiny)


def test_a_newer_format_is_refused(tiny):
    (tiny / "model.json").write_text('{"format": 3}')
    with pytest.raises(UserError, match=r"format 3.*upgrade"):
        plant_disease.load(tiny)


def test_a_folder_is_written_whole_or_not_at_all(tmp_path):
    old = ModelFolder(TINY)
    files = {name: old.read(name) for name in old.card.checksums}
    with pytest.raises(OSError):
        write_folder(tmp_path / "new", old.card, old.head, files | {"no/such": b""})
    assert not list(tmp_path.iterdir())
    write_folder(tmp_path / "new", old.card, old.head, files)
    with pytest.raises(UserError, match="already exists"):
        write_folder(tmp_path / "new", old.card, old.head, files)


def test_three_models_ship():
    assert shipped_names() == ["field", "hfanet", "mobres"]


@pytest.mark.parametrize("name", ["field", "hfanet"])
def test_cards_state_the_scores_that_the_models_get(shared, name):
    model = plant_disease.load(name)
    rows = pd.read_csv(shared / "index.csv").query(
        "dataset == 'plantdoc' and split == 'val' and label in @model.classes"
    )
    answers = [found.label for found in model.diagnose_many(shared / path for path in rows.path)]
    assert (rows.label == answers).mean() == pytest.approx(model.card.scores["plantdoc/val"].accuracy, abs=0.01)


def test_answers_before_an_error_are_kept(leaf):
    def source():
        yield from [leaf] * 30
        raise ConnectionError

    model = plant_disease.load(TINY)
    for photos, error in ((source(), ConnectionError), ([leaf] * 30 + [None], UserError)):
        found = []
        with pytest.raises(error), closing(model.diagnose_many(photos)) as answers:
            for one in answers:
                found.append(one)
        assert found == [model.diagnose(leaf)] * 30


def test_one_photo_is_not_taken_for_many(leaf, tmp_path):
    model = plant_disease.load(TINY)
    for one, told in ((leaf, "takes one"), (np.asarray(leaf), "takes one"), (tmp_path / "typo", "no folder .*typo")):
        with pytest.raises(UserError, match=told):
            model.diagnose_many(one)
    assert len(list(model.diagnose_many(np.array([leaf, leaf])))) == 2


def test_a_batch_keeps_no_feature_maps(leaf):
    assert [one.maps for one in plant_disease.load(TINY).first_passes([leaf])] == [[]]


@pytest.mark.parametrize("size", [100, 224, 299])
def test_a_mirrored_photo_has_the_mirrored_thumbnail(leaf, size):
    pixels = squash(leaf, size)
    assert np.abs(thumbnail(pixels).astype(int) - thumbnail(pixels[:, ::-1].copy())[:, ::-1]).max() <= SAME
