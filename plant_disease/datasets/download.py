"""Fetch PlantVillage and PlantDoc from their authors, a file at a time, so that a restart loses nothing."""

import hashlib
import json
import re
import socket
import time
from collections import Counter
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.parse import quote
from urllib.request import urlopen

from plant_disease.errors import UserError
from plant_disease.files import staged
from plant_disease.parallel import ordered_map
from plant_disease.progress import log, track

API, RAW = "https://api.github.com", "https://raw.githubusercontent.com"
CONNECTIONS = 8
PAUSES = (1.0, 5.0, 30.0, 90.0)  # Seconds before each further try.
BY_HAND = {
    "plant_disease_expert": "Plant Disease Expert (kaggle.com; needs a login)",
    "sugarcane": "the Sugarcane Leaf Disease Dataset (doi.org/10.17632/9424skmnrk.1; needs a browser)",
}


@dataclass(frozen=True)
class Source:
    repository: str
    folders: dict[str, str]  # Theirs to ours.
    files: tuple[str, ...] = ()  # At the top of the repository.


SOURCES = {
    "plantvillage": Source("spMohanty/PlantVillage-Dataset", {"raw/color": ""}, ("leaf-map.json",)),
    "plantdoc": Source("pratikkayal/PlantDoc-Dataset", {"train": "train", "test": "test"}),
}


def fetch(url: str, checksum: str | None = None) -> bytes:
    """`checksum` is git's name for the content."""
    for pause in (0, *PAUSES):
        time.sleep(pause)
        try:
            with urlopen(url, timeout=60) as response:
                content: bytes = response.read()
            if checksum in (None, hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()):
                return content
            cause: object = "its content does not match the repository's checksum"
        except (OSError, HTTPException) as error:
            cause = error
            if isinstance(error, URLError) and isinstance(error.reason, socket.gaierror) and pause:
                break  # No network: waiting longer will not help.
    raise UserError(f"could not download {url}: {cause}. Run this again to go on; what is there is kept")


def windows_name(name: str) -> str:
    """A name that Windows accepts, that cannot leave its folder, and that no one takes for a hidden file."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(" .") or "_"
    name = f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name
    return name if len(name) <= 120 else f"{name[:100]}_{name[-10:]}"


def files_under(source: Source, folder: str) -> list[tuple[str, str]]:
    """Paths and checksums. A list too long for GitHub is asked for again a folder at a time."""
    url = f"{API}/repos/{source.repository}/git/trees/master:{quote(folder, safe='')}"
    tree = json.loads(fetch(f"{url}?recursive=1"))
    found = []
    for entry in (json.loads(fetch(url)) if tree["truncated"] else tree)["tree"]:
        if entry["type"] == "blob":
            found.append((f"{folder}/{entry['path']}", entry["sha"]))
        elif tree["truncated"]:
            found += files_under(source, f"{folder}/{entry['path']}")
    return found


def listing(source: Source) -> list[tuple[str, Path, str | None]]:
    """Each file's path there and here, and its checksum. Names that would collide here get part of theirs."""
    found = [
        (path, Path(ours, *map(windows_name, path.removeprefix(f"{theirs}/").split("/"))), sha)
        for theirs, ours in source.folders.items()
        for path, sha in files_under(source, theirs)
        if not Path(path).name.startswith(".")
    ]
    uses = Counter(str(path).casefold() for _, path, _ in found)
    unique = [
        (url, path.with_stem(f"{path.stem}_{sha[:8]}") if uses[str(path).casefold()] > 1 else path, sha)
        for url, path, sha in found
    ]
    return [*unique, *((name, Path(name), None) for name in source.files)]


def download(source: Source, folder: Path) -> None:
    """`folder` appears only when it is whole, so nothing trains on half a data set."""
    if folder.exists():
        log.info(f"{folder} is already there.")
        return
    partial = folder.with_name(f".{folder.name}-partial")
    missing = [(url, partial / path, sha) for url, path, sha in listing(source) if not (partial / path).exists()]

    def save(file: tuple[str, Path, str | None]) -> None:
        with staged(file[1]) as target:
            target.write_bytes(fetch(f"{RAW}/{source.repository}/master/{quote(file[0])}", file[2]))

    log.info(f"Downloading {len(missing):,} files of {source.repository}.")
    for _ in track(ordered_map(save, missing, CONNECTIONS), folder.name, len(missing)):
        pass
    partial.rename(folder)


def download_all(folder: Path) -> None:
    for name, source in SOURCES.items():
        download(source, folder / name)
