"""A short note on each condition of the shipped models (notes.json)."""

import json
from functools import cache
from pathlib import Path

from plant_disease.labels.label import Label
from plant_disease.labels.names import canonical

DISCLAIMER = "These notes are model-written. Ask your local extension service to confirm, and about treatment."
HEALTHY = {
    "Cause": "No disease that the model knows was seen.",
    "Looks like": "Even colour, without spots, mould, mottling or curling.",
    "Confused with": "Early infections, trouble elsewhere on the plant, and diseases that the model does not know.",
}


@cache
def notes() -> dict[str, dict[str, str]]:
    return dict(json.loads(Path(__file__).with_name("notes.json").read_bytes()))


def note_on(label: str) -> dict[str, str] | None:
    return HEALTHY if Label.of(canonical(label)).healthy else notes().get(canonical(label))
