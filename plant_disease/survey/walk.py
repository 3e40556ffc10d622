"""Turn photos, folders and CSV lists into the shots of one field walk, each in its plot."""

import csv
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from plant_disease.datasets.columns import candidates
from plant_disease.datasets.csv_list import HEADER_WITHIN, names_photo, read_lines, records, refusal
from plant_disease.datasets.locate import locate
from plant_disease.errors import UserError
from plant_disease.files import as_text
from plant_disease.imaging.find import photos_under
from plant_disease.labels.names import fold, key
from plant_disease.progress import log
from plant_disease.survey.cells import dates, position
from plant_disease.survey.queue import QUEUE
from plant_disease.survey.shot import Shot

LISTS = (".csv", ".tsv", ".txt")
NO_PLOT = "no plot"
NAMES = {  # In falling rank.
    "plot": ("plot", "plotname", "plotid", "plots", "block", "parcel", "field"),
    "date": ("date", "datetime", "datetaken", "datetimeoriginal", "timestamp"),
    "latitude": ("latitude", "lat", "gpslatitude"),
    "longitude": ("longitude", "lon", "lng", "long", "gpslongitude"),
}


def plot_folders(paths: Sequence[str], root: str | None = None) -> list[Path]:
    """For each photo, the subfolder of `root` that it lies under, or `root`: by default, the folder that holds all."""
    folders = [Path(os.path.abspath(path)).parent for path in paths]
    top = Path(os.path.abspath(root or os.path.commonpath(folders or [Path()])))
    return [Path(*folder.parts[: len(top.parts) + 1]) for folder in folders]


def plot_names(folders: set[Path]) -> dict[Path, str]:
    """Namesakes are other plots, and are told apart by the folders above them."""
    names, depth = {folder: folder.name or NO_PLOT for folder in folders}, 1
    while shared := {name for name, count in Counter(names.values()).items() if count > 1}:
        depth += 1
        names |= {folder: Path(*folder.parts[-depth:]).as_posix() for folder in folders if names[folder] in shared}
    return names


def list_header(lines: list[str], source: Path) -> tuple[int, str, list[str]]:
    """How many lines come before the rows, the delimiter, and the columns' names. Bare paths need no header."""
    readings = [
        (number, delimiter, [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter), [])])
        for number, line in enumerate(lines[:HEADER_WITHIN], 1)
        for delimiter in ",;\t|"
    ]
    if headers := [one for one in readings if candidates(one[2], "path") and not any(map(names_photo, one[2]))]:
        return max(headers, key=lambda one: sum(key(cell) in ("path", *NAMES) for cell in one[2]))
    if all(names_photo(line.strip('"\n ')) for line in lines if line.strip()):
        return 0, "\t", ["path"]
    raise UserError(f"{source} has no header row with a column path (plot, date, latitude and longitude are optional)")


def list_columns(header: list[str], source: Path) -> dict[str, int]:
    keys = [key(re.sub(r"[(\[].*", "", name)) for name in header]  # Without a unit in brackets.
    found = {"path": candidates(header, "path")}
    for column, names in NAMES.items():
        if name := next((name for name in names if name in keys), None):
            found[column] = [i for i, own in enumerate(keys) if own == name]
    if twice := [column for column, places in found.items() if len(places) > 1]:
        raise UserError(f"{source} has two columns for the {twice[0]}; name only the right one {twice[0]}")
    if ("latitude" in found) != ("longitude" in found):
        raise UserError(f"{source} needs both of the columns latitude and longitude, or neither")
    return {column: places[0] for column, places in found.items()}


def unguarded(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def listed_shots(source: Path) -> list[Shot]:
    lines = read_lines(source)
    start, delimiter, header = list_header(lines, source)
    columns = list_columns(header, source)
    rows = {
        line: dict.fromkeys(NAMES, "") | {column: unguarded(cells[i]) for column, i in columns.items()}
        for line, cells in records(source, lines, start, delimiter, header, columns)
    }
    paths = []
    located = locate(source, [row | {"label": row["plot"]} for row in rows.values()])
    for (line, row), found in zip(rows.items(), located, strict=True):
        if not row["path"] or len(found) > 1:
            cause = f"{row['path']} could be {' or '.join(found[:3])}; give its whole path"
            raise refusal(source, line, cause if row["path"] else "the path is empty")
        paths += found
    if "plot" in columns:
        spelt = {fold(row["plot"]): " ".join(row["plot"].split()) for row in reversed(rows.values())}
        plots = [spelt[fold(row["plot"])] or NO_PLOT for row in rows.values()]
    else:
        folders = plot_folders(paths)
        plots = list(map(plot_names(set(folders)).__getitem__, folders))
    days = dates({line: row["date"] for line, row in rows.items()}, source)
    return [
        Shot(path, plot, days.get(line), position(row["latitude"], row["longitude"], source, line))
        for (line, row), path, plot in zip(rows.items(), paths, plots, strict=True)
    ]


def find_shots(sources: Sequence[str | os.PathLike[str]]) -> list[Shot]:
    """Those of folders, then single photos, then lists."""
    placed: list[tuple[str, Path]] = []
    given, single, listed = [os.fspath(source) for source in sources], [], []
    for source in given:
        if os.path.isdir(source):
            if not (paths := list(photos_under(source))) and len(sources) > 1:
                log.warning(f"No photos in {source}")
            if (saved := Path(source, "photos.csv")).is_file() and not Path(source, QUEUE).exists():
                log.warning(
                    f"{saved} was not read. For its plots, dates and positions, give it in place of the folder."
                )
            placed += zip(paths, plot_folders(paths, source), strict=True)
        elif not os.path.exists(source) and not names_photo(source):
            raise UserError(f"{source} does not exist")
        elif source.lower().endswith(LISTS):
            listed += listed_shots(Path(source))
        else:
            single.append(source)
    placed += zip(single, plot_folders(single), strict=True)
    if not placed and not listed:
        raise UserError(f"no photos in {', '.join(given) or 'an empty list'}")
    names = plot_names({folder for _, folder in placed})
    return [Shot(path, names[folder]) for path, folder in placed] + listed
