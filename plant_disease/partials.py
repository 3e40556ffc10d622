"""Hidden names for work in progress. Each has a lock, which the system frees however its run ends."""

import errno
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

PARTIAL = re.compile(r"(\.partial-[0-9a-f]{12})(-lock|\.[^.]*)?")
LONE_SECONDS = 3600  # A lock alone may be one that is about to be taken; a partial alone cannot show its owner's death.


@contextmanager
def partial_in(folder: Path, suffix: str = "") -> Iterator[Path]:
    """A path to write a file or folder at. Whatever is left there is removed, by the next run if this one is killed."""
    sweep(folder)
    name = f".partial-{os.urandom(6).hex()}"
    with holding(folder / f"{name}-lock", partial := folder / f"{name}{suffix}"):
        try:
            yield partial
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG):  # These come without a name.
                error.filename = error.filename or os.fspath(folder)
            raise


@contextmanager
def holding(lock: Path, *partials: Path) -> Iterator[None]:
    """Raises TimeoutError if a live run has the lock. Otherwise the partials and the lock are gone afterwards."""
    from filelock import FileLock  # On first use: most diagnoses write nothing.

    held = FileLock(lock, timeout=0).acquire()
    try:
        with held:
            try:
                yield
            finally:
                for partial in partials:
                    if partial.is_dir():
                        shutil.rmtree(partial)
                    partial.unlink(missing_ok=True)
    finally:
        with suppress(OSError):  # Windows refuses while a lock is open, even in another run's sweep.
            lock.unlink()


@lru_cache(1024)  # Once a folder, or writing many files there would list it for each.
def sweep(folder: Path) -> None:
    """Remove what dead runs left in the folder."""
    runs = defaultdict(set)
    with suppress(PermissionError):  # A drop box can be written, but not listed.
        for found in filter(None, map(PARTIAL.fullmatch, os.listdir(folder))):
            runs[folder / f"{found[1]}-lock"].add(folder / found[0])
    for lock, paths in runs.items():
        with suppress(OSError):  # Alive, finished meanwhile, or another user's.
            if len(paths) > 1 or min(paths).stat().st_mtime < time.time() - LONE_SECONDS:
                with holding(lock, *paths - {lock}):
                    pass
