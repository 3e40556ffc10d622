"""The program's entry points, and how it ends."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from plant_disease.cli import data, diagnose, explain, models, survey, train
from plant_disease.cli.terminal import complain, take_over
from plant_disease.errors import ExportError, PhotoError, UserError

COMMANDS = (
    explain.explain,
    diagnose.predict,
    diagnose.serve,
    survey.survey,
    survey.review,
    data.audit,
    data.download,
    train.train,
    train.finish,
    data.evaluate,
    models.export,
    models.models,
)


def run(command: click.Command, name: str) -> None:
    # Start-up and exit are a third of a one-photo run, and much of that is the collector walking modules.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGINT, lambda *_: sys.exit(130))  # Or click would answer Ctrl-C with "Aborted!".
    with guarded():
        command.main(prog_name=name, help_option_names=["-h", "--help"], max_content_width=110)


@contextmanager
def guarded() -> Iterator[None]:
    """Exit 0 when all went well, 1 when some of the work failed, 2 for a wrong call; no traceback."""
    take_over()
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except UserError as error:
        complain(str(error))
        sys.exit(1 if isinstance(error, PhotoError | ExportError) else 2)
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def main() -> None:
    run(click.Group(commands=COMMANDS, help="Diagnose plant diseases from photos of leaves."), "plant-disease")


def explain_main() -> None:
    run(explain.explain, "python -m plant_disease.explain")
