"""Results go to standard output; progress and messages to standard error."""

import faulthandler
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from plant_disease import progress


def plain(text: str) -> str:
    """Users' names must not move the cursor or start a new line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show(text: str = "") -> None:
    print(plain(text))


def complain(text: str) -> None:
    print(plain(text), file=sys.stderr)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


def take_over() -> None:
    """Show the library's messages and progress, and drop the chatter that native libraries write past Python."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not os.environ.get("PLANT_DISEASE_VERBOSE"):
        sys.stderr = open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        faulthandler.enable()
        warnings.simplefilter("ignore")
        for name in ("tensorflow", "absl", "tf2onnx", "huggingface_hub"):
            logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)
    progress.log.addHandler(Messages())
    progress.log.setLevel(logging.INFO)
    progress.log.propagate = False
    if sys.stderr.isatty():
        progress.display = Bars().track


class Bars:
    """One bar at a time: that of the outermost job with more than a few steps."""

    busy = False

    def track(self, items: Iterable[Any], what: str, total: int | None) -> Iterator[Any]:
        if self.busy or (total is not None and total < 5):
            yield from items
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(file=sys.stderr, soft_wrap=True)
        self.busy = True
        try:
            with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
                task = bar.add_task(what, total=total)
                for item in items:
                    yield item
                    bar.advance(task)
        finally:
            self.busy = False
