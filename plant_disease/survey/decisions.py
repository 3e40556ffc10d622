"""labels.csv: what a person decided, as a list that `train` reads. Rows and columns that they added are kept."""

import csv
import os
from contextlib import suppress
from pathlib import Path

from plant_disease.datasets.columns import find_columns
from plant_disease.datasets.csv_list import find_header, read_lines, read_list, records
from plant_disease.errors import UserError
from plant_disease.files import staged
from plant_disease.survey.outlines import Outlines


def path_from(folder: Path, path: str) -> str:
    """Relative where it can be, so that a survey can move with its photos; the leading dot keeps it no formula."""
    whole = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    with suppress(ValueError):  # On Windows, another drive.
        relative = Path(os.path.relpath(whole, os.path.realpath(folder))).as_posix()
        return relative if relative.startswith("../") else f"./{relative}"
    return whole.as_posix()


class Decisions:
    def __init__(self, folder: Path) -> None:
        self.path, self.outlines = folder / "labels.csv", Outlines(folder)

    def rows(self) -> list[tuple[str, str]]:
        """Each photo's real path and label, oldest first."""
        found = read_list(self.path) if self.path.exists() and self.path.stat().st_size else []
        return [(os.path.realpath(row["path"]), row["label"]) for row in found]

    def labels(self) -> dict[str, str]:
        """Without those whose photo has since given its name to another."""
        outdated = self.outlines.outdated()
        return dict(row for row in self.rows() if row not in outdated)

    def set(self, photo: str, label: str | None) -> None:
        """None takes the photo's label away. The file is on the disk, whole, when this returns."""
        cell, real = path_from(self.path.parent, photo), os.path.realpath(photo)
        if set(cell) & set("\\\n\r") or cell != cell.strip() or cell != cell.encode(errors="replace").decode():
            raise UserError(f"a list cannot hold the name {cell!r}; rename the photo, and run the survey again")
        header, columns, kept = ["path", "label"], {"path": 0, "label": 1}, []
        if earlier := self.rows():
            start, delimiter, header = find_header(lines := read_lines(self.path), self.path)
            if "label" not in (columns := find_columns(header, self.path)):
                raise UserError(f"{self.path} has no column named label")
            kept = [cells for _, cells in records(self.path, lines, start, delimiter, header, columns)]
        row = next((cells for cells, (path, _) in zip(kept, earlier, strict=True) if path == real), [""] * len(header))
        kept = [cells for cells, (path, _) in zip(kept, earlier, strict=True) if path != real]
        if label:
            row[columns["path"]], row[columns["label"]] = cell, label
            kept.append(row)
            self.outlines.note(cell, label)
        with staged(self.path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *kept])
            file.flush()
            os.fsync(file.fileno())
