"""Decode once: photos at the model's size, in shards that any number of runs can share.

A photo is known by its path, size and times, so a changed file is decoded again. A shard is never changed once
written, and its index appears last, so a killed run leaves nothing that is half there.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from plant_disease.datasets.duplicates import fingerprint
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.reading import mark_copies, read_each, readable
from plant_disease.errors import PhotoError
from plant_disease.files import staged
from plant_disease.progress import log

SHARD_PHOTOS = 1024
KEEP_SECONDS = 30 * 24 * 3600  # Shards that no run has used for this long are removed.


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    log.warning("The cache folder is read-only, so decoded photos are kept for this run only. Set PLANT_DISEASE_CACHE.")
    return tempfile.TemporaryDirectory(prefix="plant-disease-")


def cache_folder(size: int) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PLANT_DISEASE_CACHE") or home / "plant-disease") / f"photos-{size}"
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else Path(tempfile.mkdtemp(dir=scratch().name))


def identity(path: str) -> str:
    try:
        stat = os.stat(path)
    except OSError, ValueError:
        return path  # Reading it will say why.
    known = (os.path.abspath(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return hashlib.blake2b(ascii(known).encode(), digest_size=16).hexdigest()


def cached(photos: Photos, size: int) -> Photos:
    """The readable photos, with their copies marked and the `shard` and `slot` that `pixels` takes."""
    folder, names = cache_folder(size), [identity(path) for path in photos.path]
    wanted = dict(zip(names, photos.path, strict=True))
    found: dict[str, tuple[str, int, np.ndarray] | PhotoError] = {}

    def take(index: Path) -> None:
        shard = index.with_suffix(f".{size}")
        with np.load(index) as stored:
            if slots := [(slot, name) for slot, name in enumerate(stored["names"].tolist()) if name in wanted]:
                pixels(str(shard), slots[-1][0])  # Raises if the shard is cut short.
                os.utime(shard)
                os.utime(index)
                prints, location = stored["prints"], str(shard)
                found.update((name, (location, slot, prints[slot])) for slot, name in slots)

    def store(batch: Iterable[tuple[str, tuple[np.ndarray, np.ndarray] | PhotoError]]) -> None:
        index, prints = folder / f"{os.urandom(8).hex()}.npz", {}
        with staged(index.with_suffix(f".{size}")) as partial, partial.open("wb") as file:
            for name, result in batch:
                if isinstance(result, PhotoError):
                    found[name] = result
                else:
                    file.write(result[0].data)
                    prints[name] = result[1]
        with staged(index) as partial:
            np.savez(partial, names=list(prints), prints=list(prints.values()))
        take(index)

    for path in sorted(folder.iterdir()):
        with suppress(FileNotFoundError):  # Another run, or the user, removed it meanwhile.
            if path.stat().st_mtime < time.time() - KEEP_SECONDS:
                path.unlink()
            elif path.match("[!.]*.npz"):
                with suppress(EOFError, ValueError, BadZipFile):  # A power cut's leavings: decode those photos again.
                    take(path)
    missing = [name for name in wanted if name not in found]
    results = read_each([wanted[name] for name in missing], size, lambda rgb: (rgb, fingerprint(rgb)), "Decoding")
    decoded = zip(missing, results, strict=True)
    for first in decoded:
        store(chain([first], islice(decoded, SHARD_PHOTOS - 1)))
    photos, places = readable(photos, [found[name] for name in names])
    shards, slots, prints = zip(*places, strict=True)
    return mark_copies(photos.changed(shard=shards, slot=slots), prints)


def pixels(shard: str, slot: int) -> np.ndarray:
    """Read, not mapped, so that a long run's resident memory does not grow with the cache."""
    size = int(shard.rpartition(".")[2])
    return np.fromfile(shard, np.uint8, size * size * 3, offset=slot * size * size * 3).reshape(size, size, 3)
