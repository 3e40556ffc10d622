"""Writing results so that a kill or a full disk never leaves half of one, and keeping users' text as text."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plant_disease.errors import UserError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A hidden path beside `target`. The file or folder written there takes the target's name only once whole."""
    target = Path(os.path.realpath(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{os.urandom(6).hex()}{target.suffix}")
    try:
        yield partial
        partial.replace(target)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)


def write_text(target: Path, text: str) -> None:
    with staged(target) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")


def refuse_existing(target: Path) -> None:
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise UserError(f"{target} already exists; give another --out, or remove it first")


def as_text(cell: object) -> object:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky else cell
