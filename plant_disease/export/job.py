"""`export`: write, run, compare, and only then give the file its name."""

import json
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.folder import RANGES, ModelFolder
from plant_disease.errors import UserError
from plant_disease.export import FORMATS, Report
from plant_disease.export.check import check_photos, compare
from plant_disease.export.formats import Draft
from plant_disease.export.int8 import int8_body, measure_ranges
from plant_disease.export.metadata import attachments
from plant_disease.files import Replaceable, refuse_existing, staged
from plant_disease.imaging.find import find_photos
from plant_disease.models.blocks import body_of
from plant_disease.models.store import restore
from plant_disease.progress import log


def export(folder: ModelFolder, kind: str, out: Path, quantize: str | None, photos: Sequence[str]) -> Report:
    if not (form := FORMATS.get(kind)):
        raise UserError(f"the format must be one of {', '.join(FORMATS)}; received {kind!r}")
    if quantize and quantize not in form.quantizations:
        able = " and ".join(name for name, other in FORMATS.items() if other.quantizations)
        raise UserError(f"quantizing is fp16 or int8, for {able}; received {quantize} for {kind}")
    if not out.name.endswith(form.suffix):
        raise UserError(f"the name of a {kind} export must end in {form.suffix}; received {out}")
    refuse_existing(out)
    listed = [source for source in photos if source.lower().endswith(".csv")]
    paths = [*find_photos(source for source in photos if source not in listed), *(scan(listed).path if listed else ())]
    if photos and not paths:
        raise UserError(f"no photos in {', '.join(photos)}")
    card, images = folder.card, check_photos(paths)
    if out.is_dir() and not form.is_folder:
        raise UserError(f"a {kind} export is a file; {out} is a folder")
    beside = {
        name: Replaceable(Path(f"{out}.{name}"), f"an export's {name}", "--out")
        for name in (() if form.is_folder else form.beside)
    }
    model = restore(folder)
    body = exported = body_of(model)
    if quantize == "int8":
        ranges = measure_ranges(model, card, paths) or json.loads(folder.read(RANGES))
        exported = int8_body(model, ranges)
    draft = Draft(folder, exported, form, quantize)
    with staged(out) as partial:
        report = compare(resolve_name(form.code)(draft, partial), draft, body, images)
        size = sum(file.stat().st_size for file in (partial.rglob("*") if form.is_folder else [partial]))
        for name, file in beside.items():
            file.write_text(attachments(card, form)[name])
    if card.iace and not form.applies_iace:
        log.warning("This model's input, rgb_after_iace, needs IACE applied first: see the export's metadata.")
    return {"path": str(out), "format": kind, "quantize": quantize, "bytes": size, **report}
