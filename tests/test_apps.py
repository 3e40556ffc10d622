"""What an app gets from an export is what `predict` gives."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from PIL import Image, ImageEnhance, ImageFilter
from playwright.sync_api import sync_playwright

import plant_disease
from plant_disease.diagnosis.verdict import Judge
from plant_disease.diagnosis.wording import ADVICE
from plant_disease.errors import ExportError, UserError
from plant_disease.explain.cams import GRADCAM, resized
from plant_disease.explain.focus import focused, tint_of
from plant_disease.export import FORMATS
from plant_disease.export.metadata import metadata
from tests.helpers import COLOURS, ROOT, TINY, texture

MANUAL = (ROOT / "docs/export.md").read_text()
OUTPUTS = re.findall(r"^\| `(\w+)` \| `\[batch", MANUAL, re.M)
NAMES = {"savedmodel": "model", "litert": "model.tflite", "onnx": "model.onnx", "mediapipe": "model-mediapipe.tflite"}
HEALTHY, RUST, MILDEW = (texture(1, colour, 32) for colour in COLOURS.values())
PHOTOS = [  # At the model's size, so that no resize comes into it.
    *(Image.blend(one, other, share / 6) for one, other in ((HEALTHY, RUST), (RUST, MILDEW)) for share in range(7)),
    texture(1, (20, 40, 250), 32),
    ImageEnhance.Brightness(RUST).enhance(0.1),
    ImageEnhance.Brightness(RUST.convert("L").convert("RGB")).enhance(0.1),  # Two flaws.
    RUST.convert("L").convert("RGB"),
    RUST.filter(ImageFilter.GaussianBlur(6)),
]


def example(heading):
    return re.search(rf"^## {heading}\n.*?```\w+\n(.*?)```", MANUAL, re.S | re.M)[1]


def changed(folder, **changes):
    (folder / "model.json").write_text(replace(plant_disease.load(folder).card, **changes).to_json())
    return plant_disease.load(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = shutil.copytree(TINY, tmp_path_factory.mktemp("apps") / "tiny")
    return changed(folder, min_confidence=0.8, min_confidence_by_class={"Pea___mildew": 0.7}, max_novelty=0.05)


@pytest.fixture(scope="module")
def exported(model):
    @cache
    def path(kind):
        model.export(kind, out := model.folder.path.parent / "exports" / NAMES[kind])
        return out

    return path


def opened(kind, path):
    """A function from one photo to the outputs by name, and the metadata."""
    if kind == "savedmodel":
        loaded = tf.saved_model.load(str(path))
        return lambda rgb: loaded.signatures["serving_default"](rgb=tf.constant(rgb)), path / "metadata.json"
    if kind == "litert":
        run = Interpreter(str(path)).get_signature_runner()
        return lambda rgb: run(rgb=rgb), path.with_name(f"{path.name}.metadata.json")
    session = onnxruntime.InferenceSession(path)
    return (
        lambda rgb: dict(zip(OUTPUTS, session.run(None, {"rgb": rgb}), strict=True)),
        path.with_name(f"{path.name}.metadata.json"),
    )


@pytest.mark.parametrize("kind", ["savedmodel", "litert", "onnx"])
def test_each_crops_row_answers_as_naming_that_crop_does(model, exported, kind):
    run, file = opened(kind, exported(kind))
    about, batch, seen = json.loads(file.read_bytes()), np.array(PHOTOS), set()
    outputs = [run(part) for part in np.split(batch, len(batch) if kind == "litert" else 1)]
    out = {name: np.concatenate([part[name] for part in outputs]) for name in OUTPUTS}
    assert about["crops"] == [None, "Bean", "Pea"]
    for i, photo in enumerate(PHOTOS):
        for row, crop in enumerate(about["crops"]):
            wanted = model.diagnose(photo, crop)
            got = (
                about["verdicts"][out["crop_verdict"][i, row]],
                about["reasons"][out["crop_reason"][i, row]],
                about["flaws"][out["flaw"][i]],
            )
            assert got == (wanted.verdict, wanted.reason, wanted.flaw)
            shown = {label: p for label, p in zip(about["labels"], out["crop_probabilities"][i, row], strict=True) if p}
            assert shown == pytest.approx({one.label: one.probability for one in wanted.top}, abs=0.005)
            seen.update(got)
    assert seen >= {"diagnosed", "low_confidence", "unknown_plant", "dark", "grey", "blurred"}


def test_a_crops_heat_map_is_of_its_own_best_class(model, exported):
    from plant_disease.models.blocks import body_of
    from plant_disease.models.store import restore

    photo = np.array(Image.blend(RUST, MILDEW, 0.5))[None]
    out = opened("litert", exported("litert"))[0](photo)
    grids = [grid[0].numpy() for grid in tf.nest.flatten(body_of(restore(model.folder))(photo / np.float32(255)))]
    for scores, got in zip(out["crop_probabilities"][0], out["crop_heatmap"][0], strict=True):
        heat = GRADCAM.maps(grids, model.head.kernel[:, scores.argmax()], len(got))[0].clip(0)
        heat = focused(heat, resized(tint_of(photo[0] / 255), heat.shape) * model.judge.sick[scores.argmax()])
        assert got == pytest.approx(heat / (heat.max() + 1e-6), abs=0.02)
    assert np.abs(out["crop_heatmap"][0, 1] - out["crop_heatmap"][0, 2]).max() > 0.2


def test_outputs_come_in_the_manuals_order(exported):
    assert [one["name"] for one in Interpreter(str(exported("litert"))).get_output_details()] == OUTPUTS
    assert [one.name for one in onnxruntime.InferenceSession(exported("onnx")).get_outputs()] == OUTPUTS


def test_the_check_of_an_onnx_export_turns_off_telemetry(model, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    model.export("onnx", tmp_path / "m.onnx")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_an_export_that_ignores_the_crop_is_not_written(model, tmp_path, monkeypatch):
    within = Judge.within
    monkeypatch.setattr(Judge, "within", lambda self, rows, crop, xp=np: within(self, rows, crop) if xp is np else rows)
    for i, photo in enumerate((HEALTHY, RUST)):
        photo.save(tmp_path / f"{i}.png")
    with pytest.raises(ExportError, match=r"same verdict 100% \(\d\d% over all crops"):
        model.export("savedmodel", tmp_path / "m", photos=tmp_path)


def test_the_metadata_holds_names_notes_and_thresholds(model):
    classes = ["Apple___Apple_scab", "Pea___mildew", "Other_plant"]
    about = metadata(replace(model.card, classes=classes), FORMATS["onnx"])
    scab, mildew, other = about["classes"]
    assert (scab["name"], scab["min_confidence"], mildew["min_confidence"]) == ("Apple: scab", 0.8, 0.7)
    assert "Venturia" in scab["note"]["Cause"] and mildew["note"] is None and not other["known"]
    assert all(f"`{key}`" in MANUAL.split("## Metadata")[1].split("\n## ")[0] for key in about)


def test_a_model_whose_classes_have_no_crop_has_one_row(tiny, tmp_path):
    model = changed(tiny, classes=["healthy", "rust", "Not_a_leaf"], max_novelty=4.0)
    model.export("litert", tmp_path / "m.tflite")
    run, file = opened("litert", tmp_path / "m.tflite")
    about, wanted = json.loads(file.read_bytes()), model.diagnose(MILDEW)
    assert about["crops"] == [None] and run(np.array(MILDEW)[None])["crop_verdict"].tolist() == [[2]]
    assert (wanted.verdict, wanted.advice) == ("not_a_leaf", about["advice"]["not_a_leaf"])


def test_mediapipe_is_refused_for_a_model_that_needs_iace(tiny, tmp_path):
    with pytest.raises(UserError, match="cannot apply the IACE"):
        changed(tiny, iace=True).export("mediapipe", tmp_path / "out/m.tflite")
    assert not list(tmp_path.glob("out/*"))


def test_a_mediapipe_file_gives_litert_the_probabilities_first(model, exported):
    interpreter = Interpreter(str(exported("mediapipe")))
    first = interpreter.get_signature_runner()(rgb=np.array(RUST)[None])[interpreter.get_output_details()[0]["name"]]
    names = zipfile.ZipFile(exported("mediapipe")).read("names.txt").decode().splitlines()
    assert (names[first.argmax()], first.max()) == ("Bean: rust", pytest.approx(model.diagnose(RUST).confidence, 0.01))


@pytest.mark.skipif("MEDIAPIPE_PYTHON" not in os.environ, reason="needs MEDIAPIPE_PYTHON, a Python with mediapipe")
def test_the_manuals_mediapipe_example(model, exported):
    folder = exported("mediapipe").parents[1]
    RUST.resize((150, 90)).save(folder / "leaf.jpg")
    more = "print(json.dumps({name: [one.category_name, one.display_name] for name, one in best.items()}))"
    offline = ["unshare", "--map-root-user", "--net"]  # Or MediaPipe sends usage metrics to Google.
    if not shutil.which(offline[0]) or subprocess.run([*offline, "true"]).returncode:
        pytest.skip("needs unshare, to keep MediaPipe off the network")
    program = [*offline, os.environ["MEDIAPIPE_PYTHON"], "-c", example("MediaPipe") + more]
    done = subprocess.run(program, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    line, best = done.stdout.splitlines()[0].split(), json.loads(done.stdout.splitlines()[1])
    wanted = model.diagnose(folder / "leaf.jpg")
    assert (*line[:2], float(line[2])) == (wanted.verdict, wanted.label, pytest.approx(wanted.confidence, abs=0.02))
    assert (best["probabilities"][1], best["flaw"][0]) == ("Bean: rust", wanted.flaw or "none")
    for crop in model.crops:
        wanted = model.diagnose(folder / "leaf.jpg", crop)
        got = [best[f"{output}/{crop}"][0] for output in ("probabilities", "verdict", "reason")]
        assert got == [wanted.label, wanted.verdict, wanted.reason or "none"]


@pytest.fixture
def site(exported):
    """The manual's JavaScript, the export and the runtime, served from this machine."""
    if not shutil.which("chromium") or not shutil.which("npm"):
        pytest.skip("needs Chromium and npm")
    folder = exported("onnx").parents[1]
    install = [
        shutil.which("npm"),
        "install",
        "--prefix",
        folder,
        "--ignore-scripts",
        "--no-audit",
        "--fetch-retries=0",
    ]
    if subprocess.run([*install, "onnxruntime-web@1.31.1"], capture_output=True).returncode:
        pytest.skip("needs to download onnxruntime-web")
    imports = {"onnxruntime-web/wasm": "./node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs"}
    (folder / "index.html").write_text(f"<script type=importmap>{json.dumps({'imports': imports})}</script>")
    (folder / "example.js").write_text(example("JavaScript"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_manuals_javascript_words_answers_as_predict_does(model, site):
    (folder, url), advised = site, set()
    photos = [*PHOTOS, RUST.resize((10, 10)), RUST.resize((100, 32)), HEALTHY.resize((700, 500))]
    diagnose = "async ([name, crop]) => (await import('./example.js')).diagnose(await (await fetch(name)).blob(), crop)"
    with sync_playwright() as browsers:
        page = browsers.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        for i, photo in enumerate(photos):
            photo.save(folder / f"{i}.png")
            for crop in (None, *model.crops):
                got, wanted = page.evaluate(diagnose, [f"{i}.png", crop]), model.diagnose(photo, crop)
                top = {one["label"]: one["probability"] for one in got.pop("top")}
                assert got == {key: getattr(wanted, key) for key in ("verdict", "reason", "flaw", "advice", "caveats")}
                assert top == pytest.approx({one.label: one.probability for one in wanted.top}, abs=0.05)
                advised |= {line[:20] for line in got["advice"]}
    assert advised == {line[:20] for cause, lines in ADVICE.items() if cause != "photos_disagree" for line in lines}
