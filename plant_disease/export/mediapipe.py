"""A LiteRT file for MediaPipe's image classifier, which takes only outputs that are lists of scores ("heads")."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from plant_disease.diagnosis.verdict import REASONS, VERDICTS
from plant_disease.errors import UserError
from plant_disease.export import tflite_metadata
from plant_disease.export.formats import Draft, Run, write_litert
from plant_disease.export.metadata import FLAWS, attachments, crop_rows, lines, metadata
from plant_disease.labels.label import display

CHOICES = {"verdict": VERDICTS, "reason": REASONS, "flaw": FLAWS}  # As heads, 1 for the answer and 0 for the others.
BY_CROP = ("probabilities", "verdict", "reason")


def head_name(output: str, crop: str | None) -> str:
    return f"{output}/{crop}" if crop else output


def write(draft: Draft, path: Path) -> Run:
    card, crops = draft.folder.card, crop_rows(draft.folder.card)
    if card.iace:
        raise UserError("MediaPipe cannot apply the IACE that this model needs; use litert, or a model without IACE")
    heads = [(output, row) for row in range(len(crops)) for output in BY_CROP]
    heads.insert(len(BY_CROP), ("flaw", 0))
    keys = [f"{output}_{row}" for output, row in heads]  # A crop's name need not be a valid tensor's.
    serve = draft.function()

    @tf.function(input_signature=serve.input_signature, autograph=False)
    def as_heads(photo: Any) -> dict[str, Any]:
        out = serve(photo)
        rows = {output: out[f"crop_{output}"] for output in BY_CROP} | {"flaw": out["flaw"][:, None]}
        rows |= {output: tf.one_hot(rows[output], len(names)) for output, names in CHOICES.items()}
        return {key: rows[output][:, row] for key, (output, row) in zip(keys, heads, strict=True)}

    files = attachments(card, draft.form) | {"names.txt": lines(map(display, card.classes))}
    files |= {f"{output}.txt": lines(name or "none" for name in names) for output, names in CHOICES.items()}
    labelled = {output: (f"{output}.txt", None) for output in CHOICES} | {"probabilities": ("labels.txt", "names.txt")}
    outputs = [tflite_metadata.scores(head_name(output, crops[row]), *labelled[output]) for output, row in heads]
    about = tflite_metadata.classifier("plant-disease", metadata(card, draft.form)["input"], outputs, "metadata.json")
    run = write_litert(as_heads, keys, draft.quantize, files, path, {tflite_metadata.NAME: about})

    def answer(photos: np.ndarray) -> dict[str, Any]:
        out = run(rgb=photos)
        found = {"flaw": out["flaw_0"].argmax(1)}
        for output in BY_CROP:
            rows = np.stack([out[f"{output}_{row}"] for row in range(len(crops))], 1)
            rows = rows.argmax(2) if output in CHOICES else rows
            found |= {output: rows[:, 0], f"crop_{output}": rows}
        return found

    return answer
