"""Why an answer is unsure, and photos too poor to judge."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter

import plant_disease
from plant_disease.cli.answers import Table
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.quality import quality
from plant_disease.diagnosis.verdict import REASONS, VERDICTS, Judge
from plant_disease.imaging.decode import read, squash
from tests.helpers import COLOURS, TINY, encoded, texture

CLASSES = ["Bean___healthy", "Bean___rust", "Other_plant", "Not_a_leaf"]
CARD = Card("mobres", {"size": 32}, False, [], CLASSES, min_confidence=0.7, max_novelty=0.5)
SPOILS = {
    "dark": lambda photo: photo.point(lambda value: value * 0.08),
    "grey": lambda photo: photo.convert("L").convert("RGB"),
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(photo.width / 8)),
    "tiny": lambda photo: photo.resize((10, 10)),
    "long": lambda photo: photo.resize((5 * photo.height, photo.height)),
}


@pytest.mark.parametrize("crop", [None, "Bean"])
@pytest.mark.parametrize(
    ("row", "novelty", "poor", "wanted"),
    [
        ([0.9, 0.1, 0, 0], 0, False, ("diagnosed", None)),
        ([0.6, 0.4, 0, 0], 0, False, ("unsure", "low_confidence")),
        ([0.6, 0, 0.4, 0], 0, False, ("unsure", "low_confidence")),
        ([0.9, 0.1, 0, 0], 0.6, False, ("unsure", "unknown_plant")),
        ([0.03, 0, 0.97, 0], 0, False, ("unsure", "unknown_plant")),
        ([0.1, 0, 0, 0.9], 0.6, False, ("not_a_leaf", None)),
        ([0.1, 0, 0, 0.9], 0, True, ("unsure", "poor_photo")),
        ([0.9, 0.1, 0, 0], 0, True, ("unsure", "poor_photo")),
    ],
)
def test_reasons(row, novelty, poor, wanted, crop):
    judge = Judge(CARD)
    (verdict,), (reason,) = judge.rule(judge.within(np.array([row]), crop), np.array([novelty]), poor)
    assert (VERDICTS[verdict], REASONS[reason]) == wanted


@given(st.floats(0.06, 0.49))
def test_a_named_crop_gives_the_guess_for_a_doubtful_other_plant(rust):
    judge = Judge(CARD)
    rows = np.array([[0, rust, 1 - rust, 0]])
    shown = judge.within(rows, "Bean")
    assert shown[0] == pytest.approx([0, rust, 0, 0])
    assert REASONS[judge.rule(shown, judge.strangeness(rows, np.zeros(1)))[1][0]] == "unknown_plant"


def test_naming_the_crop_does_not_make_another_plant_known(field, leaf, monkeypatch):
    bias = np.zeros(len(field.classes), np.float32)
    bias[[field.classes.index(label) for label in ("Other_plant", "Tomato___healthy")]] = 10, 9.5
    monkeypatch.setattr(field, "head", replace(field.head, kernel=0 * field.head.kernel, bias=bias))
    monkeypatch.setattr(field.judge, "max_novelty", np.float32(4))
    found = field.diagnose(leaf, "tomato")
    assert (found.label, found.reason) == ("Tomato___healthy", "unknown_plant")


@pytest.mark.parametrize("flaw", SPOILS)
def test_a_poor_photo_is_unsure_and_its_flaw_is_named(field, leaf, flaw, capsys):
    found = field.diagnose(SPOILS[flaw](leaf), name="a.jpg")
    assert {"verdict": "unsure", "reason": "poor_photo", "flaw": flaw}.items() <= found.to_dict().items()
    assert len(found.advice) == 1 and flaw in found.advice[0] and flaw in str(found)
    Table(field.classes, False).add(found)
    assert f"a.jpg (poor photo: {flaw})" in capsys.readouterr().out


@given(st.floats(0.4, 1.2), st.integers(120, 900), st.floats(0.45, 2.2))
def test_an_ordinary_photo_is_not_poor(field, leaf, gain, height, aspect):
    photo = leaf.point(lambda value: value * gain).resize((max(round(height * aspect), 120), height))
    assert not field.judge.poor(quality(squash(photo, 224), photo.size, False))


@pytest.mark.parametrize("flaw", ["dark", "grey", "blurred"])
def test_iace_does_not_hide_a_flaw(field, leaf, flaw):
    before, after = (field.judge.flaws(quality(squash(one, 256), None, True)) for one in (leaf, SPOILS[flaw](leaf)))
    assert not any(before) and dict(zip(field.judge.limits, after, strict=True))[flaw]


def test_only_an_unsure_answer_has_a_reason():
    found = plant_disease.load(TINY).diagnose(texture(1, COLOURS["Bean___rust"]))
    assert (found.verdict, found.reason) == ("diagnosed", None) and "reason" not in found.to_dict()


def test_real_sick_leaves_are_poor_photos_only_once_spoiled(shared, field):
    rows = pd.read_csv(shared / "index.csv").query("dataset == 'plantdoc' and split == 'val'")
    spoils = SPOILS | {"blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(6)), None: lambda photo: photo}
    for path in rows.path[rows.label.isin(["Apple___Apple_scab", "Apple___Cedar_apple_rust"])]:
        for flaw, spoil in spoils.items():
            photo = read(encoded(spoil(read(shared / path)), "JPEG"))
            found = compress(field.judge.limits, field.judge.flaws(quality(squash(photo, 224), photo.size, False)))
            assert next(found, None) == flaw, path


@pytest.mark.parametrize(("kind", "iace"), [("savedmodel", True), ("litert", False), ("onnx", False)])
def test_exports_give_the_commands_verdict_and_reason(tiny, tmp_path, kind, iace):
    from plant_disease.export import FORMATS, formats
    from plant_disease.models.blocks import body_of
    from plant_disease.models.store import restore

    card = replace(plant_disease.load(tiny).card, iace=iace)
    card = replace(card, classes=[*card.classes[:2], "Other_plant"])
    (tiny / "model.json").write_text(card.to_json())
    model, whole = plant_disease.load(tiny), kind == "savedmodel"
    draft = formats.Draft(model.folder, body_of(restore(model.folder)), FORMATS[kind])
    run = getattr(formats, kind)(draft, tmp_path / "export")
    photos = [texture(1, colour) for colour in COLOURS.values()]
    photos += [SPOILS[flaw](photos[1]) for flaw in ("dark", "grey", *(("tiny", "long") if whole else ("blurred",)))]
    wanted = [(found.verdict, found.reason) for found in model.diagnose_many(photos)]
    outputs = [run((np.asarray(photo) if whole else squash(photo, card.size))[None]) for photo in photos]
    assert [(VERDICTS[int(out["verdict"][0])], REASONS[int(out["reason"][0])]) for out in outputs] == wanted
    assert set(wanted[3:]) == {("unsure", "poor_photo")} and wanted[2] == ("unsure", "unknown_plant")
