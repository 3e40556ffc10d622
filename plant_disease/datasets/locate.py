"""Find the photos that a list names, when it leaves out their extension or their folder."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from plant_disease.imaging.find import entries, is_photo, photos_under
from plant_disease.labels.names import fold, spelling


def by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    """Photos by their names, with and without the extension."""
    found = defaultdict(list)
    for path in paths:
        name = fold(os.path.basename(path))
        for form in {name, os.path.splitext(name)[0]}:
            found[form].append(path)
    return dict(found)


def locate(source: Path, rows: list[dict[str, str]]) -> list[list[str]]:
    """The files that each row of the list `source` may mean: at least one, which need not exist.

    Subfolders are searched only if no row's photo lies where the list says, so that a lost photo is never replaced by
    its namesake.
    """

    @cache
    def beside(folder: str) -> dict[str, list[str]]:
        return by_name(entry.path for entry in entries(folder) if is_photo(entry)) if os.path.isdir(folder) else {}

    def in_place(path: str) -> list[str]:
        folder, name = os.path.split(path)
        return [path] if os.path.isfile(path) else beside(folder).get(fold(name), [])

    def hinted(row: dict[str, str], paths: list[str]) -> list[str]:
        """Of namesakes, those in a folder named for the row's split, the list (train_images) or the row's label."""
        for hint in filter(None, (row.get("split"), source.stem, row["label"])):
            names = {spelling(hint), spelling(f"{hint} images")}
            paths = [p for p in paths if names & set(map(spelling, Path(p).relative_to(source.parent).parts))] or paths
        return paths

    given = [os.path.join(source.parent, row["path"].replace("\\", "/")) for row in rows]
    found = [in_place(path) for path in given]
    if not any(found) and any(os.path.dirname(path) == str(source.parent) for path in given):
        below = by_name(photos_under(source.parent))
        found = [hinted(row, below.get(fold(row["path"]), [])) for row in rows]
    return [paths or [path] for paths, path in zip(found, given, strict=True)]
