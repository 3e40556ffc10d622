"""Writing results so that none is left half done and no user's file is lost, and keeping users' text as text."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plant_disease.errors import UserError
from plant_disease.partials import partial_in


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A hidden path beside `target`. The file or folder written there takes the target's name only once whole."""
    target = Path(os.path.realpath(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with partial_in(target.parent, target.suffix) as partial:
        yield partial
        refuse_read_only(target)
        if partial.is_dir() and target.is_dir():
            target.rmdir()  # Windows renames onto no folder, even an empty one.
        partial.replace(target)


def write_text(target: Path, text: str) -> None:
    with staged(target) as partial:
        partial.write_bytes(text.encode(errors="replace"))


def refuse_read_only(target: Path) -> None:
    """A rename takes no notice of the permissions of what it replaces."""
    if target.exists() and not (target.stat().st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise UserError(f"{target} is read-only; give another name")


def prove_writable(folder: Path) -> None:
    """Write a byte in the folder, or in the one where it would be made, and leave nothing behind."""
    real = Path(os.path.realpath(folder))
    nearest = next((path for path in (real, *real.parents) if os.path.exists(path)), real)
    if nearest.is_file():
        raise UserError(f"cannot write to {folder}: {nearest} is a file, not a folder")
    try:
        with partial_in(nearest) as partial:
            partial.write_bytes(b"?")
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {(error.strerror or str(error)).lower()}") from error


def refuse_existing(target: Path) -> None:
    """To be called before the work: `target` is absent or an empty folder, and `staged` will be able to write it."""
    real = Path(os.path.realpath(target))
    prove_writable(real.parent)
    if real.exists() and not (real.is_dir() and not any(real.iterdir())):
        raise UserError(f"{target} already exists; give another --out, or remove it first")
    if os.path.ismount(real):
        raise UserError(f"{target} is a mounted drive, which cannot be replaced; give a new name inside it")
    refuse_read_only(target)


def seal(path: Path) -> int:
    """The microseconds that `Replaceable` gives to the modification time of a file with this content."""
    with path.open("rb") as file:
        return int(hashlib.file_digest(file, "sha256").hexdigest(), 16) % 999_999 + 1


class Replaceable:
    """A result that a later run may replace, as long as nobody has touched it. Make one before the work, to fail early.

    Its checksum lies in its modification time's fraction of a second, so the file needs no mark and no companion. An
    edit, or a file system that rounds times, can only break that seal, and the file is then kept.
    """

    def __init__(self, path: Path, what: str, option: str, blank: bytes = b"") -> None:
        """A file that holds only `blank` has nothing to lose."""
        self.path, self.what, self.option, self.blank = path, what, option, blank
        self.check()
        prove_writable(Path(os.path.realpath(path)).parent)

    def check(self) -> None:
        if self.path.exists() and not (self.path.is_file() and self.untouched()):
            raise UserError(
                f"{self.path} is not {self.what} as this wrote it, and may hold your own work; "
                f"give {self.option} another name, or remove it"
            )
        refuse_read_only(self.path)

    def untouched(self) -> bool:
        found = self.path.stat()
        if found.st_size <= len(self.blank) + len(b"\r\n") and self.path.read_bytes().strip() in (b"", self.blank):
            return True
        return found.st_mtime_ns // 1000 % 10**6 == seal(self.path)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        with staged(self.path) as partial:
            yield partial
            self.check()  # It may have been edited during the work.
            now, fraction = partial.stat().st_mtime_ns, seal(partial) * 1000
            with suppress(PermissionError):  # Some mounts let nobody set times.
                os.utime(partial, ns=(now, now - (now - fraction) % 10**9))

    def write_text(self, text: str) -> None:
        with self.staged() as partial:
            partial.write_bytes(text.encode(errors="replace"))


def as_text(cell: object) -> object:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky else cell
