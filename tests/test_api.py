"""What Python callers can do beyond diagnosing."""

import os
import re
import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest

import plant_disease
from plant_disease import UserError
from plant_disease.cli.answers import Table
from plant_disease.datasets import photos
from plant_disease.imaging.decode import squash
from plant_disease.models.networks import NETWORKS
from tests.helpers import COLOURS, ROOT, TINY, texture, write_classes


@pytest.fixture
def networks():
    before = dict(NETWORKS)
    yield
    NETWORKS.clear()
    NETWORKS.update(before)


def test_the_manuals_own_network_trains_explains_and_exports(classes, tmp_path, monkeypatch, networks, capsys):
    shutil.copytree(classes, tmp_path / "photos")
    texture(3, COLOURS["Bean___rust"]).save(tmp_path / "leaf.jpg")
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)[0], {})
    accuracy, shape = capsys.readouterr().out.splitlines()
    assert float(accuracy) > 0.9 and shape == "(None, 3)" and os.path.getsize("why.png") > 1000
    del NETWORKS["small-net"]
    assert plant_disease.load("small-model").diagnose("leaf.jpg").label == "Bean___rust"
    with pytest.raises(UserError, match="add_network"):
        plant_disease.load("small-model").keras()


def test_a_network_that_could_not_be_stored_is_refused_before_training(networks):
    with pytest.raises(UserError, match="needs a name="):
        plant_disease.add_network("mine", lambda x: keras.layers.Conv2D(4, 3)(x))
    with pytest.raises(UserError, match="package's own"):
        plant_disease.add_network("resnet18", lambda x: x)


def test_train_reads_each_file_for_its_digest_once(classes, tmp_path, monkeypatch):
    hashed, digest = [], photos.digest
    monkeypatch.setattr(photos, "digest", lambda path: hashed.append(path) or digest(path))
    model = plant_disease.train(str(classes), out=tmp_path / "m", from_=TINY, head_only=True)
    assert len(hashed) == len(set(hashed)) == 60 and model.classes == sorted(COLOURS)


@pytest.mark.parametrize("iace", [False, True])
def test_a_keras_export_opens_without_the_package_and_answers_as_it_does(tiny, tmp_path, iace):
    card = (tiny / "model.json").read_text()
    (tiny / "model.json").write_text(card.replace('"iace": false', f'"iace": {str(iace).lower()}'))
    model, photo = plant_disease.load(tiny), texture(3, (120, 110, 45))
    wanted, batch = model.probabilities(squash(photo, 32)), squash(photo, 32)[None] / np.float32(255)
    flat = model.keras()
    assert model.card.iace == iace and np.asarray(flat(batch))[0] == pytest.approx(wanted, abs=0.02)
    assert keras.Model(flat.input, flat.get_layer("res3").output)(batch).shape == (1, 2, 2, 16)
    assert model.export("keras", tmp_path / "m.keras")["largest_gap"] < 0.05
    if iace:
        np.save(tmp_path / "batch.npy", batch)
        code = (
            "import sys; sys.modules['plant_disease'] = None; import keras, numpy as np;"
            "np.save('got.npy', keras.saving.load_model('m.keras')(np.load('batch.npy')))"
        )
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
        assert np.load(tmp_path / "got.npy")[0] == pytest.approx(wanted, abs=0.02)
    with pytest.raises(UserError, match=r"must end in \.keras"):
        model.export("keras", tmp_path / "m.h5")


def test_naming_the_crop_rules_out_the_others(tmp_path):
    looks_like_pea = {"Bean___rust": (190, 150, 150), "Pea___mildew": COLOURS["Pea___mildew"]}
    model, data = plant_disease.load(TINY), write_classes(tmp_path / "data", 4, looks_like_pea, seed=9)
    for crop in ("label", "beans"):
        found = model.evaluate(data, crop=crop).answers
        named = [
            model.diagnose(path, label.split("_")[0])
            for path, label in zip(found.photos.path, found.photos.label, strict=True)
        ]
        assert found.probabilities.max(1) == pytest.approx([one.confidence for one in named], abs=1e-5)
        assert len(named) == (8 if crop == "label" else 4) and not found.probabilities[:4, 2].any()
    assert model.evaluate(data).answers.probabilities[:4, 2].all()


def test_diagnose_many_takes_folders(classes):
    model, one = plant_disease.load(TINY), classes / "Pea___mildew/0.png"
    assert len(list(model.diagnose_many(classes))) == 60
    assert [found.label for found in model.diagnose_many([one, classes / "Bean___rust"])][:2] == [
        "Pea___mildew",
        "Bean___rust",
    ]
    with pytest.raises(UserError, match="`diagnose` takes one"):
        model.diagnose_many(one)


def test_results_show_themselves_in_a_notebook(tiny, tmp_path):
    (tiny / "model.json").write_text((tiny / "model.json").read_text().replace("Bean___rust", "Bean___<rust>"))
    model, photo = plant_disease.load(tiny), texture(3, COLOURS["Bean___rust"])
    assert "<b>Bean: &lt;rust&gt;" in model.diagnose(photo)._repr_html_()
    assert model.explain(photo)._repr_png_().startswith(b"\x89PNG")
    assert "<li>Accuracy 100.0%" in model.evaluate(write_classes(tmp_path / "data", 2, seed=9))._repr_html_()


def test_a_folders_summary_names_the_files_that_its_advice_is_about(capsys):
    model = plant_disease.load(TINY)
    table = Table(model.classes, False)
    for i in range(8):
        table.add(
            model.diagnose(
                texture(i, COLOURS["Bean___rust"] if i == 1 else (8, 8, 4)).point(
                    lambda v, i=i: v if i == 1 else v // 8
                ),
                name=f"{i}.jpg",
            )
        )
    table.end()
    assert "more light.\n  For 0.jpg, 2.jpg, 3.jpg, 4.jpg, 5.jpg and 2 more\n" in capsys.readouterr().out
