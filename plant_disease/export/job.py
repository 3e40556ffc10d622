"""`export`: write, run, compare, and only then give the file its name."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.folder import RANGES, ModelFolder
from plant_disease.errors import UserError
from plant_disease.export.check import check_photos, compare
from plant_disease.export.formats import WRITERS, labels_text
from plant_disease.export.graph import serving_function
from plant_disease.export.int8 import int8_body, measure_ranges
from plant_disease.files import Replaceable, refuse_existing, staged
from plant_disease.imaging.find import find_photos
from plant_disease.models.blocks import body_of
from plant_disease.models.store import restore
from plant_disease.progress import log


def export(folder: ModelFolder, kind: str, out: Path, quantize: str | None, photos: Sequence[str]) -> dict[str, Any]:
    if kind not in WRITERS:
        raise UserError(f"the format must be one of {', '.join(WRITERS)}; received {kind!r}")
    if quantize and (kind != "litert" or quantize not in ("fp16", "int8")):
        raise UserError(f"quantizing is fp16 or int8, for litert; received {quantize} for {kind}")
    refuse_existing(out)
    listed = [source for source in photos if source.lower().endswith(".csv")]
    paths = [*find_photos(source for source in photos if source not in listed), *(scan(listed).path if listed else ())]
    if photos and not paths:
        raise UserError(f"no photos in {', '.join(photos)}")
    card, whole, images = folder.card, kind == "savedmodel", check_photos(paths)
    if out.is_dir() and not whole:
        raise UserError(f"a {kind} export is a file; {out} is a folder")
    labels = None if whole else Replaceable(Path(f"{out}.labels.txt"), "a list of labels", "--out")
    model = restore(folder)
    body = exported = body_of(model)
    if quantize == "int8":
        ranges = measure_ranges(model, card, paths) or json.loads(folder.read(RANGES))
        exported = int8_body(model, ranges)
    function = serving_function(folder, exported, 1 if kind == "litert" else None, whole)
    with staged(out) as partial:
        report = compare(WRITERS[kind](function, card, partial, quantize), folder, body, images, whole, quantize)
        size = sum(file.stat().st_size for file in (partial.rglob("*") if whole else [partial]))
        if labels:
            labels.write_text(labels_text(card))
    if card.iace and not whole:
        log.warning("This model's input, rgb_after_iace, needs IACE applied first: see the export's metadata.")
    return {"path": str(out), "format": kind, "quantize": quantize, "bytes": size, **report}
