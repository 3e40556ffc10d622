"""Writing each format, and running the written file in its own runtime."""

import json
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.verdict import REASONS, VERDICTS, Judge
from plant_disease.diagnosis.wording import caveats_by_crop
from plant_disease.export.convert import to_litert
from plant_disease.export.graph import OUTPUTS, input_name

Run = Callable[[np.ndarray], dict[str, Any]]

IACE_NEEDED = (
    "REQUIRED, or the answers are wrong: after resizing, apply CLAHE (clip 2.0, 8x8 tiles) to L of LAB, convert back, "
    "then raise to gamma = clip(log 0.5 / log mean grey, 0.5, 2.0), with pixels in [0, 1]."
)


def labels_text(card: Card) -> str:
    return "".join(" ".join(label.splitlines()) + "\n" for label in card.classes)


def metadata(card: Card, whole: bool) -> dict[str, Any]:
    size = (
        "at any size"
        if whole
        else f"squashed (not cropped) to {card.size} x {card.size} with an anti-aliased bilinear resize"
    )
    return {
        "input": f"{input_name(card, whole)}: upright uint8 RGB [batch, height, width, 3], {size}",
        "iace": "not used" if not card.iace else "inside the graph" if whole else IACE_NEEDED,
        "labels": card.classes,
        "verdicts": VERDICTS,
        "reasons": REASONS,
        "photo_limits": {flaw: round(float(limit), 4) for flaw, limit in Judge(card).limits.items()},
        "caveats": caveats_by_crop(card),
        "credits": card.training.get("credits", []),
    }


def attachments(card: Card, whole: bool) -> dict[str, str]:
    return {"labels.txt": labels_text(card), "metadata.json": json.dumps(metadata(card, whole), indent=1)}


def save_signature(function: Any, path: Path) -> None:
    module = tf.Module()
    module.serve = function
    try:
        tf.saved_model.save(module, str(path), {"serving_default": function})
    except tf.errors.OpError as error:  # A full disk, for one.
        raise OSError(error.message) from error


def savedmodel(function: Any, card: Card, path: Path, quantize: str | None) -> Run:
    save_signature(function, path)
    for name, text in attachments(card, True).items():
        (path / name).write_text(text, encoding="utf-8")
    loaded = tf.saved_model.load(str(path))
    return lambda photos: loaded.signatures["serving_default"](tf.constant(photos))


def litert(function: Any, card: Card, path: Path, quantize: str | None) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    with tempfile.TemporaryDirectory() as folder:
        save_signature(function, Path(folder))
        path.write_bytes(to_litert(tf.lite.TFLiteConverter.from_saved_model(folder), quantize))
    with zipfile.ZipFile(path, "a") as archive:  # LiteRT's convention: files ride in a zip after the model.
        for name, text in attachments(card, False).items():
            archive.writestr(name, text)
    run = Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda photos: run(**{input_name(card, False): photos})


def onnx(function: Any, card: Card, path: Path, quantize: str | None) -> Run:
    import onnxruntime
    import tf2onnx

    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=17)
    for key, value in metadata(card, False).items():
        model.metadata_props.add(key=key, value=value if isinstance(value, str) else json.dumps(value))
    path.write_bytes(model.SerializeToString())
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return lambda photos: dict(zip(OUTPUTS, session.run(OUTPUTS, {input_name(card, False): photos}), strict=True))


WRITERS = {"savedmodel": savedmodel, "litert": litert, "onnx": onnx}
