"""The commands `predict` and `serve`."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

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
    from plant_disease.diagnosis.result import Failure
    from plant_disease.imaging.find import find_photos

    loaded = load(model)
    crop = loaded.known_crop(crop)
    if next(find_photos(paths), None) is None:
        raise UserError(f"no photos in {', '.join(paths)}")
    total = sum(1 for _ in find_photos(paths)) if sys.stderr.isatty() else None
    table, failed, joined = Table(loaded.classes, top is not None), False, []

    def answers() -> Iterable[tuple[Any, dict[str, Any]]]:
        for seen in track(loaded.looks(find_photos(paths)), "Diagnosing", total):
            if together and not isinstance(seen, Failure):
                joined.append(seen)
            else:
                yield seen if isinstance(seen, Failure) else loaded.conclude([seen], crop, top or 3), {}
        if joined:
            found, names = loaded.conclude(joined, crop, top or 3), [seen.path for seen in joined]
            yield found if as_json else replace(found, path=f"{found.path} and {len(names) - 1} more"), {"paths": names}

    with csv_writer(csv) if csv else nullcontext() as write_row:
        for found, more in answers():
            if isinstance(found, Failure):
                failed = True
                complain(found.error)
            if write_row:
                write_row(found)
            if as_json:
                print(json.dumps(found.to_dict() | more), flush=True)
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
