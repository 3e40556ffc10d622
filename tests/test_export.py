import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import tensorflow as tf

import plant_disease
from plant_disease.errors import ExportError
from plant_disease.export import graph, preprocess
from plant_disease.imaging.decode import squash
from plant_disease.imaging.iace import iace
from tests.helpers import COLOURS, ROOT, TINY, texture

EXAMPLES = dict(
    re.findall(r"^## (\w+)\n(?:(?!^## ).)*?```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.S | re.M)
)
NAMES = {"savedmodel": "model", "litert": "model.tflite", "onnx": "model.onnx"}


@pytest.fixture
def with_iace(tiny):
    card = json.loads((tiny / "model.json").read_text())
    (tiny / "model.json").write_text(json.dumps(card | {"iace": True}))
    return tiny


@pytest.mark.parametrize("heading", ["SavedModel", "LiteRT", "ONNX"])
def test_the_manuals_examples_answer_as_the_package_does_even_with_iace(with_iace, tmp_path, heading):
    model, kind = plant_disease.load(with_iace), heading.lower()
    model.export(kind, tmp_path / "exports" / NAMES[kind])
    texture(3, COLOURS["Bean___rust"], 100).resize((150, 90)).save(tmp_path / "leaf.jpg")
    code = "import sys; sys.modules['plant_disease'] = None\n" + EXAMPLES["IACE"] + EXAMPLES[heading]
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    verdict, label, confidence = done.stdout.split()
    wanted = model.diagnose(tmp_path / "leaf.jpg")
    assert (verdict, label, float(confidence)) == (
        wanted.verdict,
        wanted.label,
        pytest.approx(wanted.confidence, abs=0.02),
    )
    if kind == "litert":
        metadata = json.loads(zipfile.ZipFile(tmp_path / "exports/model.tflite").read("metadata.json"))
        assert metadata["input"].startswith("rgb_after_iace") and metadata["iace"].startswith("REQUIRED")


def test_a_savedmodel_takes_batches_of_any_size(with_iace, tmp_path):
    plant_disease.load(with_iace).export("savedmodel", tmp_path / "m")
    loaded = tf.saved_model.load(str(tmp_path / "m"))
    serve = loaded.signatures["serving_default"]
    batch = np.array([texture(i, colour, 77) for i, colour in enumerate(COLOURS.values())])[:, :50]
    together = serve(tf.constant(batch))["probabilities"].numpy()
    assert together[2] == pytest.approx(serve(tf.constant(batch[2:]))["probabilities"].numpy()[0], abs=1e-5)


@pytest.mark.parametrize("quantize", ["fp16", "int8"])
def test_quantized_exports(classes, tmp_path, quantize):
    from ai_edge_litert.interpreter import Interpreter

    report = plant_disease.load(TINY).export("litert", tmp_path / "m.tflite", quantize, [str(classes)])
    assert report["same_class"] == 1
    types = {tensor["dtype"] for tensor in Interpreter(str(tmp_path / "m.tflite")).get_tensor_details()}
    assert {"fp16": np.float16, "int8": np.int8}[quantize] in types


def test_an_export_that_disagrees_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "squash", lambda x, size: tf.image.resize(x, (size, size))[..., ::-1])
    with pytest.raises(ExportError, match=r"probabilities within 0\.\d+"):
        plant_disease.load(TINY).export("savedmodel", tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("gain", [0.3, 1.0])
def test_the_graphs_resize_and_iace_match_pillow_and_opencv(leaf, gain):
    photo = leaf.point(lambda value: value * gain)
    pixels = squash(photo, 256)
    assert np.abs(graph.squash(np.float32(photo)[None], 256)[0] - pixels).max() <= 1
    gaps = np.abs(preprocess.iace(tf.constant(pixels[None], tf.float32), 256)[0] - iace(pixels))
    assert gaps.mean() < 0.3 and np.percentile(gaps, 99.9) <= 4
