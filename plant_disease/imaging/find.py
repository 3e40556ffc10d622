"""Finding the photos in folders as downloads and memory cards leave them."""

import os
import re
from collections.abc import Iterable, Iterator

from plant_disease.imaging.decode import HEAD, is_image

EXTENSIONS = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".webp",
    ".heic",
    ".heif",
    ".avif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".mpo",
)
FIGURE_ENDING = "-explained"
# Our own figures; and camera RAW files, which open as TIFFs of their thumbnail.
NO_PHOTO = re.compile(rf"({FIGURE_ENDING}(-\d+)?\.png|\.(dng|nef|cr2|arw|pef|srw))$", re.IGNORECASE)
JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


def entries(folder: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
    """What a person would see in the folder, with 2 before 10."""
    with os.scandir(folder) as found:
        shown = [entry for entry in found if not entry.name.startswith(".") and entry.name.lower() not in JUNK]
    return sorted(shown, key=lambda entry: (re.sub(r"\d+", lambda n: n[0].zfill(12), entry.name.lower()), entry.name))


def is_photo(entry: os.DirEntry[str]) -> bool:
    """Named like a photo, so that a broken one is reported, or a photo by content."""
    if NO_PHOTO.search(entry.name):
        return False
    if entry.name.lower().endswith(EXTENSIONS):
        return os.path.isfile(entry) or not os.path.exists(entry)
    if not os.path.isfile(entry) or not os.access(entry, os.R_OK):
        return False
    with open(entry, "rb") as file:
        return is_image(file.read(HEAD))


def photos_under(folder: str | os.PathLike[str], above: Iterable[str] = ()) -> Iterator[str]:
    """Links are followed, but no folder is entered twice, nor any of `above`."""
    seen = {os.path.realpath(path) for path in above}

    def walk(path: str) -> Iterator[str]:
        if (real := os.path.realpath(path)) in seen:
            return
        seen.add(real)
        if not os.access(path, os.R_OK | os.X_OK):
            yield path  # Reading it fails with the cause, like any other bad photo.
            return
        for entry in entries(path):
            if os.path.isdir(entry):
                yield from walk(entry.path)
            elif is_photo(entry):
                yield entry.path

    return walk(os.fspath(folder))


def find_photos(paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
    """Files as given and folders searched, in order."""
    for path in paths:
        yield from photos_under(path) if os.path.isdir(path) else [os.fspath(path)]
