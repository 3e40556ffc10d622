"""The commands `predict` and `serve`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import click

from plant_disease import load
from plant_disease.cli import options
from plant_disease.cli.terminal import complain
from plant_disease.errors import UserError, require
from plant_disease.progress import track


def one_thread_for_blas() -> None:
    """Diagnosis never calls BLAS, whose threads would cost start-up time. Must come before NumPy's import."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@click.command()
@options.photos
@options.model
@options.crop
@click.option("--together", is_flag=True, help="One answer from several photos of one plant.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="How many classes to list (3).")
@options.as_json
@click.option("--csv", type=options.PATH, metavar="FILE", help="Also write the results as CSV.")
@click.option("--exact", is_flag=True, help="Run every photo in float, as exports do. Slower.")
def predict(
    photos: tuple[str, ...],
    model: str,
    crop: str | None,
    together: bool,
    top: int | None,
    as_json: bool,
    csv: Path | None,
    exact: bool,
) -> None:
    """Diagnose photos and folders of photos."""
    one_thread_for_blas()
    from plant_disease.cli.answers import Table, csv_writer
    from plant_disease.diagnosis.result import Diagnosis, Failure
    from plant_disease.imaging.find import find_photos

    loaded = load(model, exact)
    crop = loaded.known_crop(crop)
    if empty := [path for path in photos if next(find_photos([path]), None) is None]:
        if len(empty) == len(photos):
            raise UserError(f"no photos in {', '.join(empty)}")
        complain(f"No photos in {', '.join(empty)}")
    total = sum(1 for _ in find_photos(photos)) if sys.stderr.isatty() else None
    table, failed = Table(loaded.classes, top is not None), False

    def joint_answer() -> Iterator[Diagnosis | Failure]:
        joined = []
        for seen in track(loaded.observe_many(find_photos(photos)), "Diagnosing", total):
            if isinstance(seen, Failure):
                yield seen
            else:
                joined.append(seen)
        if joined:
            yield loaded.diagnosis_of(joined, crop, top or 3)

    def own_answers() -> Iterable[Diagnosis | Failure]:
        return track(loaded.diagnose_many(find_photos(photos), crop, top or 3), "Diagnosing", total)

    with csv_writer(csv) if csv else nullcontext() as write_row:
        for found in joint_answer() if together else own_answers():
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
    sys.exit(int(failed))


@click.command()
@options.model
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 opens the page to phones on your network."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
def serve(model: str, host: str, port: int) -> None:
    """Serve the web page and the HTTP API."""
    one_thread_for_blas()
    require("serve", "The server", "fastapi", "uvicorn", "python_multipart")
    from plant_disease.web.server import run

    run(load(model), host, port)
