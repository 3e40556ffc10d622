"""The commands `survey` and `review`."""

import json
import shlex
import sys
from pathlib import Path

import click

from plant_disease import load
from plant_disease.cli import options
from plant_disease.cli.diagnose import one_thread_for_blas
from plant_disease.cli.terminal import complain, show


@click.command()
@options.photos
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="For the report and the tables.")
@options.model
@options.crop
@options.as_json
def survey(photos: tuple[str, ...], out: Path, model: str, crop: str | None, as_json: bool) -> None:
    """Report how much of what is in which plot. PATH is photos, folders with a subfolder per plot, or a CSV list."""
    one_thread_for_blas()
    from plant_disease.survey.folder import SurveyFolder

    SurveyFolder(out)
    found = load(model).survey(photos, crop=crop).save(out)
    if as_json:
        print(json.dumps(found.to_dict()))
    else:
        for line in found.headlines():
            show(line)
    call = f"plant-disease review {shlex.quote(out.as_posix())}"
    complain(f"Wrote {out / 'report.html'}. To check and correct the answers: {call}")
    sys.exit(int(bool(found.unreadable)))


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@click.option("--model", metavar="M", help="For the candidates and maps; by default, the survey's.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any that is free.")
def review(folder: Path, model: str | None, port: int) -> None:
    """Confirm or correct a survey's photos in a browser, into DIR/labels.csv."""
    one_thread_for_blas()
    from plant_disease.review.desk import Desk
    from plant_disease.review.server import Server

    with Server(Desk(folder, model), port) as server:
        complain(f"Open {server.address} on this computer. Each decision is saved at once; Ctrl-C stops.")
        server.serve_forever()
