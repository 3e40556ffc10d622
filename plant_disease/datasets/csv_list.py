"""Lists of photos, as spreadsheets save them."""

import csv
import io
import os
from pathlib import Path

from plant_disease.errors import UserError

HEADER_WITHIN = 30  # Lines; a title or a "sep=" line may come first.


def find_header(lines: list[str], source: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in ",;\t|":
            names = [
                cell.strip().lower()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if {"path", "label"} <= set(names):
                return number, delimiter, names
    raise UserError(
        f"{source} has no header row with the columns path and label (split, group and dataset are optional)"
    )


def read_list(source: Path, columns: tuple[str, ...]) -> list[dict[str, str]]:
    """The cells of `columns` in each row, with paths taken from the list's own folder."""
    try:
        lines = io.StringIO(source.read_text(encoding="utf-8-sig")).readlines()
        start, delimiter, names = find_header(lines, source)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
        numbered = [(start + 1 + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except UnicodeDecodeError as error:
        raise UserError(f'{source} is not UTF-8 text; save it as "CSV UTF-8", or give a folder') from error
    except csv.Error as error:
        raise UserError(f"{source} is not a CSV list: {error}") from error
    if twice := [name for name in columns if names.count(name) > 1]:
        raise UserError(f"{source} has two columns named {twice[0]}")
    rows = []
    for number, cells in numbered:
        if not any(cells) or [cell.lower() for cell in cells] == names:
            continue
        if any(cells[len(names) :]):
            raise UserError(
                f"{source}, line {number}: more cells than the header has; quote names that hold {delimiter!r}"
            )
        row = {name: cell for name, cell in zip(names, cells, strict=False) if name in columns}
        if missing := [name for name in ("path", "label") if not row.get(name)]:
            raise UserError(f"{source}, line {number}: the {missing[0]} is empty")
        rows.append(row | {"path": os.path.join(source.parent, row["path"].replace("\\", "/"))})
    return rows
