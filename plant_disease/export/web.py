"""A static site: the page of `serve`, with the LiteRT export and its runtime in place of the server."""

import json
from pathlib import Path

from plant_disease.export.formats import Draft, Run, litert
from plant_disease.export.web_page import about, digest, page_files, service_worker
from plant_disease.export.web_runtime import NAMES, runtime_files
from plant_disease.imaging.iace import iace

ENGINE = b'export * from "./device-engine.js";\n'


def write_site(path: Path, description: dict[str, object], graph: bytes, runtime: dict[str, bytes]) -> None:
    name = f"model-{digest(graph)}.tflite"
    sizes = {name: len(graph), NAMES["wasm"]: len(runtime[NAMES["wasm"]])}
    model = json.dumps(description | {"files": NAMES | {"graph": name}, "sizes": sizes}).encode()
    files = page_files() | runtime | {"static/engine.js": ENGINE, "model.json": model, name: graph}
    for address, content in (files | {"worker.js": service_worker(files, list(sizes))}).items():
        (path / address).parent.mkdir(exist_ok=True)
        (path / address).write_bytes(content)


def site(draft: Draft, path: Path) -> Run:
    runtime = runtime_files()
    card, form = draft.folder.card, draft.form._replace(applies_iace=False)  # The page does: LiteRT has no histogram.
    path.mkdir()
    run = litert(draft._replace(form=form, quantize="fp16"), graph := path / "model.tflite")
    write_site(path, about(card), graph.read_bytes(), runtime)
    graph.unlink()
    return lambda photos: run(iace(photos[0])[None] if card.iace else photos)
