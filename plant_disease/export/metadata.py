"""What an app needs beside the graph, to prepare a photo and to word the answer as `predict` does."""

import json
from collections.abc import Iterable
from typing import Any

from plant_disease.diagnosis import wording
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.quality import LIMITS
from plant_disease.diagnosis.verdict import REASONS, VERDICTS, Judge
from plant_disease.export import Format
from plant_disease.labels.crops import crops_of
from plant_disease.labels.label import Label
from plant_disease.labels.notes import DISCLAIMER, note_on

FLAWS = (None, *LIMITS)
IACE_NEEDED = (
    "REQUIRED, or the answers are wrong: after resizing, apply CLAHE (clip 2.0, 8x8 tiles) to L of LAB, convert back, "
    "then raise to gamma = clip(log 0.5 / log mean grey, 0.5, 2.0), with pixels in [0, 1]."
)


def input_name(card: Card, form: Format) -> str:
    return "rgb_after_iace" if card.iace and not form.applies_iace else "rgb"


def crop_rows(card: Card) -> list[str | None]:
    """The crop that each row of the `crop_` outputs takes as named."""
    return [None, *crops_of(card.classes)]


def metadata(card: Card, form: Format) -> dict[str, Any]:
    judge = Judge(card)
    size = (
        "at any size"
        if form.resizes
        else f"squashed (not cropped) to {card.size} x {card.size} with an anti-aliased bilinear resize"
    )
    return {
        "input": f"{input_name(card, form)}: upright uint8 sRGB [batch, height, width, 3], {size}",
        "size": card.size,
        "colour_space": "sRGB",
        "iace": "not used" if not card.iace else "inside the graph" if form.applies_iace else IACE_NEEDED,
        "labels": card.classes,
        "classes": [
            {
                "label": label.name,
                "name": str(label),
                "crop": label.crop,
                "condition": label.condition,
                "known": label.known,
                "healthy": label.healthy,
                "min_confidence": round(float(needed), 6),
                "note": note_on(label.name),
            }
            for label, needed in zip(map(Label.of, card.classes), judge.needed, strict=True)
        ],
        "crops": crop_rows(card),
        "verdicts": VERDICTS,
        "reasons": REASONS,
        "flaws": FLAWS,
        "photo_limits": {flaw: round(float(limit), 4) for flaw, limit in judge.limits.items()},
        "max_novelty": card.max_novelty,
        "max_blemish": card.max_blemish,
        "advice": wording.ADVICE,
        "caveats": wording.caveats_by_crop(card),
        "disclaimer": DISCLAIMER,
        "credits": card.training.credits,
    }


def lines(names: Iterable[str]) -> str:
    return "".join(" ".join(name.splitlines()) + "\n" for name in names)


def attachments(card: Card, form: Format) -> dict[str, str]:
    """Each file's name and text."""
    return {"labels.txt": lines(card.classes), "metadata.json": json.dumps(metadata(card, form), indent=1)}
