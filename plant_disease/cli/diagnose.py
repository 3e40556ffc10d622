"""The commands `predict` and `serve`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from plant_disease import load
from plant_disease.cli.options import Crop, Json, ModelName, Photos
from plant_disease.cli.terminal import complain
from plant_disease.errors import UserError, require
from plant_disease.progress import track


def one_thread_for_blas() -> None:
    """Diagnosis never calls BLAS, whose threads would cost start-up time. Must come before NumPy's import."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def predict(
    paths: Photos,
    model: ModelName = "field",
    crop: Crop = None,
    together: Annotated[bool, Option("--together", help="One answer from several photos of one plant.")] = False,
    top: Annotated[int | None, Option(min=1, metavar="K", help="How many classes to list.  [default: 3]")] = None,
    as_json: Json = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Also write the results as CSV.")] = None,
) -> None:
    """Diagnose photos and folders of photos."""
    one_thread_for_blas()
    from plant_disease.cli.answers import Table, csv_writer
    from plant_disease.diagnosis.result import Diagnosis, Failure
    from plant_disease.imaging.find import find_photos

    loaded = load(model)
    crop = loaded.known_crop(crop)
    if empty := [path for path in paths if next(find_photos([path]), None) is None]:
        if empty == paths:
            raise UserError(f"no photos in {', '.join(empty)}")
        complain(f"No photos in {', '.join(empty)}")
    total = sum(1 for _ in find_photos(paths)) if sys.stderr.isatty() else None
    table, failed, joined = Table(loaded.classes, top is not None), False, []

    def answers() -> Iterator[Diagnosis | Failure]:
        for seen in track(loaded.looks(find_photos(paths)), "Diagnosing", total):
            if together and not isinstance(seen, Failure):
                joined.append(seen)
            else:
                yield seen if isinstance(seen, Failure) else loaded.conclude([seen], crop, top or 3)
        if joined:
            yield loaded.conclude(joined, crop, top or 3)

    with csv_writer(csv) if csv else nullcontext() as write_row:
        for found in answers():
            if isinstance(found, Failure):
                failed = True
                complain(found.error)
            if write_row:
                write_row(found)
            if as_json:
                print(json.dumps(found.to_dict()), flush=True)
            else:
                table.add(found)
    table.end()
    raise Exit(int(failed))


def serve(
    model: ModelName = "field",
    host: Annotated[str, Option(help="0.0.0.0 opens the page to phones on your network.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve the web page and the HTTP API."""
    one_thread_for_blas()
    require("serve", "The server", "fastapi", "uvicorn", "python_multipart")
    from plant_disease.web.server import run

    run(load(model), host, port)
