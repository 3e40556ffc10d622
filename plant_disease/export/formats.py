"""Writing each format, and running the written file in its own runtime."""

import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.errors import UserError
from plant_disease.export import Format
from plant_disease.export.convert import arranged, to_litert
from plant_disease.export.flat import flat_model
from plant_disease.export.graph import OUTPUTS, serving_function
from plant_disease.export.metadata import attachments, input_name, metadata

Run = Callable[[np.ndarray], dict[str, Any]]


class Draft(NamedTuple):
    """What is to be written."""

    folder: ModelFolder
    body: keras.Model  # Up to the last feature maps, rounded as the export will round them.
    form: Format
    quantize: str | None = None

    def function(self) -> Any:
        return serving_function(self.folder, self.body, self.form)


def save_signature(function: Any, path: Path) -> None:
    module = tf.Module()
    module.serve = function
    try:
        tf.saved_model.save(module, str(path), {"serving_default": function})
    except tf.errors.OpError as error:  # A full disk, for one.
        raise OSError(error.message) from error


def savedmodel(draft: Draft, path: Path) -> Run:
    save_signature(draft.function(), path)
    for name, text in attachments(draft.folder.card, draft.form).items():
        (path / name).write_text(text, encoding="utf-8")
    loaded = tf.saved_model.load(str(path))
    return lambda photos: loaded.signatures["serving_default"](tf.constant(photos))


def write_litert(
    function: Any,
    outputs: Sequence[str],
    quantize: str | None,
    files: dict[str, str],
    path: Path,
    entries: dict[str, bytes],
) -> Any:
    """Gives the written file's runner. `entries` go into the model's own table of metadata."""
    from ai_edge_litert.interpreter import Interpreter

    with tempfile.TemporaryDirectory() as folder:
        save_signature(function, Path(folder))
        path.write_bytes(
            arranged(to_litert(tf.lite.TFLiteConverter.from_saved_model(folder), quantize), outputs, entries)
        )
    with zipfile.ZipFile(path, "a") as archive:  # LiteRT's convention: files ride in a zip after the model.
        for name, text in files.items():
            archive.writestr(name, text)
    return Interpreter(model_content=path.read_bytes()).get_signature_runner()


def litert(draft: Draft, path: Path) -> Run:
    run = write_litert(draft.function(), OUTPUTS, draft.quantize, attachments(draft.folder.card, draft.form), path, {})
    return lambda photos: run(**{input_name(draft.folder.card, draft.form): photos})


def onnx(draft: Draft, path: Path) -> Run:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or it reports to Microsoft. Read as it starts.
    import onnxruntime
    import tf2onnx

    function = draft.function()
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=17)
    model.graph.output.sort(key=lambda output: OUTPUTS.index(output.name))
    for key, value in metadata(draft.folder.card, draft.form).items():
        model.metadata_props.add(key=key, value=value if isinstance(value, str) else json.dumps(value))
    path.write_bytes(model.SerializeToString())
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return lambda photos: dict(
        zip(OUTPUTS, session.run(OUTPUTS, {input_name(draft.folder.card, draft.form): photos}), strict=True)
    )


def keras_file(draft: Draft, path: Path) -> Run:
    model = flat_model(draft.folder)
    if foreign := [layer.name for layer in model.layers if not type(layer).__module__.startswith("keras.")]:
        raise UserError(
            f"plain Keras could not load the custom layer {foreign[0]}; use savedmodel, or `keras()` in Python"
        )
    model.save(path)
    loaded = keras.saving.load_model(path)
    return lambda photos: {"probabilities": loaded.predict_on_batch(photos / np.float32(255))}
