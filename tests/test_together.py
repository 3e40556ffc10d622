"""One answer from several photos."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import plant_disease
from plant_disease.cli.answers import Table
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.together import join
from plant_disease.diagnosis.verdict import REASONS, VERDICTS, Judge
from tests.helpers import COLOURS, TINY, encoded, texture

CLASSES = ["Bean___healthy", "Bean___rust", "Bean___spot", "Fig___rust", "Other_plant", "Not_a_leaf"]
CARD = Card("mobres", {"size": 32}, False, [], CLASSES, min_confidence=0.7)
HEAD = Head(None, None, np.array(1.0), None, None)
WELL, RUST, SPOT, FIG, WEED, STRAY = np.eye(6) * 0.982 + 0.003
MAYBE_RUST = np.array([0.3, 0.64, 0.03, 0.01, 0.01, 0.01])
MAYBE_WELL = np.array([0.55, 0.39, 0.03, 0.01, 0.01, 0.01])
MAYBE_FIG = np.array([0.003, 0.004, 0.003, 0.5, 0.25, 0.24])


def answer(rows, poor=(), crop=None, card=CARD):
    joint = join(
        Judge(card), HEAD, np.log(rows), np.zeros(len(rows)), np.isin(range(len(rows)), poor), np.zeros(len(rows)), crop
    )
    return REASONS[joint.reason] or VERDICTS[joint.verdict], card.classes[joint.probabilities.argmax()]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([WELL] * 12, ("diagnosed", "Bean___healthy")),
        ([RUST, MAYBE_RUST, STRAY], ("diagnosed", "Bean___rust")),
        ([RUST] * 5 + [SPOT], ("diagnosed", "Bean___rust")),
        ([RUST] * 2 + [SPOT], ("photos_disagree", "Bean___rust")),
        ([WELL] * 11 + [RUST], ("photos_disagree", "Bean___rust")),
        ([WELL] * 11 + [MAYBE_RUST], ("photos_disagree", "Bean___rust")),
        ([WELL] * 11 + [MAYBE_WELL], ("low_confidence", "Bean___healthy")),
        ([MAYBE_RUST] * 12, ("low_confidence", "Bean___rust")),
        ([RUST, RUST, FIG], ("photos_disagree", "Bean___rust")),
        ([RUST, RUST, MAYBE_FIG], ("photos_disagree", "Bean___rust")),
        ([RUST, WEED, WEED], ("unknown_plant", "Other_plant")),
        ([WELL, WELL, WEED], ("unknown_plant", "Other_plant")),
        ([STRAY, STRAY], ("not_a_leaf", "Not_a_leaf")),
    ],
)
def test_the_rule(rows, wanted):
    assert answer(rows) == answer(rows[::-1]) == wanted


def test_a_poor_photo_does_not_hold_up_a_disease_but_may_hide_one():
    assert answer([RUST, RUST, WELL], poor=[2])[0] == "diagnosed"
    assert answer([WELL, WELL, WELL], poor=[2])[0] == "poor_photo"


def test_nobody_is_outvoted_where_healthy_has_another_name():
    card = replace(CARD, classes=["Bean___sain", *CLASSES[1:]])
    assert (
        answer([WELL] * 11 + [RUST], card=card)[0]
        == answer([WELL, WELL, MAYBE_RUST], card=card)[0]
        == "photos_disagree"
    )


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(2, 12), st.sampled_from([None, "Bean"]))
def test_a_diagnosis_is_some_photos_own_and_healthy_is_every_leafs(seed, count, crop):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(0.2 + 4 * np.eye(6)[seed % 2], count) + 1e-9
    alone = [answer([row], crop=crop) for row in rows]
    found = answer(rows, crop=crop)
    assert found == answer(rng.permutation(rows), crop=crop)
    assert found[0] != "diagnosed" or found in alone
    if found == ("diagnosed", "Bean___healthy"):
        assert {label for _, label in alone} <= {"Bean___healthy", "Not_a_leaf"}


def test_copies_count_once():
    model = plant_disease.load(TINY)
    sick, other = texture(1, COLOURS["Bean___rust"]), texture(2, COLOURS["Pea___mildew"])
    copies = [sick, encoded(sick, "JPEG", quality=70), sick.resize((150, 150)), sick.rotate(90)]
    copies.append(sick.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
    found = model.diagnose_together([sick, *copies])
    assert found.top == model.diagnose(sick).top
    assert "copy of another photo: photo 2, photo 3, photo 4, photo 5, photo 6." in found.caveats[-1]
    assert model.diagnose_together([sick, *copies, other]).reason == "photos_disagree"
    six = [texture(i, COLOURS["Bean___rust"]) for i in range(3, 9)]
    assert model.diagnose_together([*six, other]).reason == "photos_disagree"
    found = model.diagnose_together([*six, texture(2, COLOURS["Bean___healthy"])])
    assert found.verdict == "diagnosed" and "look at it alone: photo 7." in found.caveats[-1]
    assert found.uncounted == {6: "outvoted"}


def test_photos_that_disagree_get_each_ones_answer(tmp_path, capsys):
    from fastapi.testclient import TestClient

    from plant_disease.web.app import create_app

    model, labels = plant_disease.load(TINY), ["Bean___healthy", "Bean___healthy", "Bean___rust"]
    paths = [tmp_path / f"{i}.png" for i in range(3)]
    for i, label in enumerate(labels):
        texture(i, COLOURS[label]).save(paths[i])
    found = model.diagnose_together(paths)
    assert (found.verdict, found.reason, found.label) == ("unsure", "photos_disagree", "Bean___rust")
    assert found.photos == [model.diagnose(path) for path in paths] and [one.label for one in found.photos] == labels
    Table(model.classes, False).add(found)
    rows = capsys.readouterr().out.split("Each photo alone:\n")[1].splitlines()
    assert [str(one) in row and row.endswith(one.path) for one, row in zip(found.photos, rows, strict=True)] == [
        True
    ] * 3
    client, files = TestClient(create_app(model)), [("photo", (str(path), path.read_bytes())) for path in paths]
    assert client.post("/diagnose", files=files).json() == found.to_dict()
    assert client.post("/view", files=files).json()["answer"] == found.to_dict()


def test_a_plant_that_looks_unknown_is_not_counted_as_a_healthy_leaf_of_the_named_crop():
    maybe_weed = np.array([0.25, 0.1, 0.01, 0.01, 0.62, 0.01])
    assert answer([WELL, WELL, maybe_weed], crop="Bean")[0] == "unknown_plant"
