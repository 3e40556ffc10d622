"""Lists of photos, as spreadsheets and competitions save them."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from plant_disease.datasets.columns import candidates, find_columns, refuse_results
from plant_disease.datasets.locate import locate
from plant_disease.datasets.sides import SPLITS, split_name
from plant_disease.errors import UserError
from plant_disease.imaging.find import EXTENSIONS
from plant_disease.labels.names import fold, joined, key
from plant_disease.progress import log

HEADER_WITHIN = 30  # Lines; a title or a "sep=" line may come first.
MARKS = {"true": 1, "yes": 1, "x": 1, "false": 0, "no": 0, "": 0}
UNCLOSED = 'a quote (") opens here and is not closed on that line'


def refusal(source: Path, line: int, cause: str) -> UserError:
    return UserError(f"{source}, line {line}: {cause}")


def read_lines(source: Path) -> list[str]:
    from bs4 import UnicodeDammit  # On first use: folders do not need it.

    text = UnicodeDammit(source.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    if not (text.original_encoding or "utf").startswith(("utf", "ascii", "windows-1252")):
        raise UserError(f'{source} is not UTF-8, UTF-16 or Windows-1252 text; save it as "CSV UTF-8"')
    if text.original_encoding == "windows-1252":
        log.warning(f'Read {source} as Windows-1252. If its names come out garbled, save it as "CSV UTF-8".')
    return io.StringIO((text.unicode_markup or "").replace("\0", ""), newline=None).readlines()


def names_photo(cell: str) -> bool:
    return cell.lower().endswith(EXTENSIONS)


def find_header(lines: list[str], source: Path) -> tuple[int, str, list[str]]:
    """How many lines come before the rows, the delimiter, and the columns' names."""
    readings = [
        (number, delimiter, [cell.strip() for cell in cells])
        for number, line in enumerate(lines[:HEADER_WITHIN], 1)
        for delimiter in ",;\t|"
        for cells in csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    ]
    headers = [one for one in readings if candidates(one[2], "path") and not any(map(names_photo, one[2]))]
    labelled = [one for one in headers if candidates(one[2], "label")]
    exact = [one for one in labelled if {"path", "label"} <= set(map(key, one[2]))]
    if found := exact or labelled or [one for one in headers if sum(map(bool, one[2])) > 2]:
        return found[0]
    for number, delimiter, cells in readings:
        if number == 1 and sorted(map(names_photo, cells)) == [False, True]:
            return 0, delimiter, ["path" if names_photo(cell) else "label" for cell in cells]
    raise UserError(
        f"{source} has no header row with the columns path and label (split, group and dataset are optional); "
        "a list is a CSV file"
    )


def records(
    source: Path, lines: list[str], start: int, delimiter: str, header: list[str], columns: dict[str, int]
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells. A remark may span lines, but no quote may swallow a row."""
    reader, number = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start + 1
    try:
        for row in reader:
            cells, end = [cell.strip() for cell in row] + [""] * (len(header) - len(row)), start + reader.line_num
            if end > number:
                at = columns["path"]
                inner = [parts[at] for line in lines[number:end] if len(parts := line.split(delimiter)) > max(at, 1)]
                named = [{"path": name.strip(' "\n'), "label": ""} for name in inner]
                swallowed = any(names_photo(one["path"]) for one in named) or (
                    not names_photo(cells[at]) and any(os.path.isfile(paths[0]) for paths in locate(source, named))
                )
                if swallowed or any("\n" in cells[i] for i in columns.values()):
                    raise refusal(source, number, UNCLOSED)
            if any(cells[len(header) :]):
                raise refusal(source, number, f"more cells than the header has; quote names that hold {delimiter!r}")
            remark = cells[0].startswith(("#", "```")) and not any(map(names_photo, cells)) and len(row) == 1
            if any(cells) and not remark and list(map(str.lower, cells)) != list(map(str.lower, header)):
                yield number, cells
            number = end + 1
    except csv.Error as error:  # A cell too long for the reader.
        raise refusal(source, number, UNCLOSED) from error


def mark(cell: str) -> float | None:
    """1 or 0, however it is written, or None for anything else."""
    with suppress(ValueError):
        return number if (number := float(fold(cell).replace(",", "."))) in (0, 1) else None
    return MARKS.get(fold(cell))


def marked_classes(source: Path, header: list[str], table: dict[int, list[str]], taken: set[int]) -> list[str]:
    """Each row's label, where each class has a column of ones and zeros."""
    free = [i for i, name in enumerate(header) if name and i not in taken]
    filled = {i: [mark(cells[i]) for cells in table.values() if cells[i]] for i in free}
    classes = [i for i, marks in filled.items() if 2 * marks.count(None) < len(marks)]
    if table and len(classes) < 2:
        raise UserError(f"{source} has no column named label, nor one column of 0 and 1 per class")
    labels = []
    for number, cells in table.items():
        if odd := [i for i in classes if mark(cells[i]) is None]:
            raise refusal(source, number, f"the class column {header[odd[0]]} holds {cells[odd[0]]!r}, not 0 or 1")
        if len(marked := [header[i] for i in classes if mark(cells[i])]) != 1:
            among = ", ".join(marked or (header[i] for i in classes))
            raise refusal(source, number, f"a photo needs one class, but {len(marked)} are marked among {among}")
        labels += marked
    return labels


def meant(columns: dict[str, int], header: list[str], rows: list[list[str]]) -> dict[str, int]:
    """A column that is known by another name than ours must also hold what ours would."""
    columns = dict(columns)

    def sides(column: str) -> set[str]:
        return set(SPLITS) & set(map(split_name, {cells[columns[column]] for cells in rows}))

    if "split" in columns and key(header[columns["split"]]) != "split" and not sides("split"):
        del columns["split"]
    if "split" not in columns and "dataset" in columns and len(sides("dataset")) > 1:
        columns["split"] = columns.pop("dataset")
    if "label" in columns and key(header[columns["label"]]) != "label":  # It may be one class among several.
        free = (i for i in range(len(header)) if i == columns["label"] or i not in columns.values())
        marked = [i for i in free if all(mark(cells[i]) is not None for cells in rows)]
        alone = (sum(mark(cells[i]) or 0 for i in marked) == 1 for cells in rows)
        if columns["label"] in marked and len(marked) > 1 and all(alone):
            del columns["label"]
    return columns


def read_list(source: Path) -> list[dict[str, str]]:
    """Each row's path (from the list's own folder) and label, and its split, group and dataset if it has them."""
    lines = read_lines(source)
    start, delimiter, header = find_header(lines, source)
    columns = find_columns(header, source)
    table = dict(records(source, lines, start, delimiter, header, columns))
    refuse_results(header, table.values(), source)
    columns = meant(columns, header, list(table.values()))
    rows = [{column: cells[i] for column, i in columns.items()} for cells in table.values()]
    if "label" not in columns:
        labels = marked_classes(source, header, table, set(columns.values()))
        rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
    for number, row, paths in zip(table, rows, locate(source, rows), strict=True):
        if missing := [name for name in ("path", "label") if not row[name]]:
            raise refusal(source, number, f"the {missing[0]} is empty")
        if len(paths) > 1:
            raise refusal(source, number, f"{row['path']} could be {' or '.join(paths[:3])}; give its whole path")
        row |= {"path": paths[0], "label": joined(row.pop("crop", ""), row["label"])}
    if unknown := sum(row.get("group") == "NA" for row in rows):
        log.warning(f"{source}: the {unknown:,} photos of the group NA stay on one side. For no group, leave it empty.")
    return rows
