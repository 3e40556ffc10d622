"""The program's entry points, and how it ends."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from plant_disease.cli import data, diagnose, explain, models, train
from plant_disease.cli.terminal import complain, take_over
from plant_disease.errors import ExportError, PhotoError, UserError

STYLE: dict[str, Any] = {
    "add_completion": False,
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
COMMANDS: tuple[Callable[..., None], ...] = (
    explain.explain,
    diagnose.predict,
    diagnose.serve,
    data.audit,
    data.download,
    train.train,
    train.finish,
    data.evaluate,
    models.export,
    models.models,
)


def run(*commands: Callable[..., None], name: str) -> None:
    app = typer.Typer(help="Diagnose plant diseases from photos of leaves.", no_args_is_help=True, **STYLE)
    for command in commands:
        app.command()(command)
    with guarded():
        app(prog_name=name)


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
    run(*COMMANDS, name="plant-disease")


def explain_main() -> None:
    run(explain.explain, name="python -m plant_disease.explain")
