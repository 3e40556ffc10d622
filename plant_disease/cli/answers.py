"""Diagnoses for people and for spreadsheets."""

import csv
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from plant_disease.cli.terminal import show
from plant_disease.diagnosis.result import Diagnosis, Failure, percent
from plant_disease.files import Replaceable, as_text
from plant_disease.labels.label import display
from plant_disease.labels.notes import DISCLAIMER, note_on

NAMED = 5  # Files under each piece of advice.
CSV_COLUMNS = (
    "path",
    "verdict",
    "label",
    "crop",
    "condition",
    "confidence",
    "top",
    "advice",
    "caveats",
    "paths",
    "error",
    "reason",
    "flaw",
)


def show_whole(found: Diagnosis) -> None:
    show(f"{found.path}: {found}")
    if found.verdict == "unsure":
        for candidate in found.top[1:]:
            show(f"  or {candidate}")
    for line in found.advice + found.caveats:
        show(f"  {line}")
    show_note(found)


def show_note(found: Diagnosis) -> None:
    if found.verdict == "diagnosed" and (note := note_on(found.label)):
        for heading, text in note.items():
            show(f"  {heading}: {text}")
        show(f"  {DISCLAIMER}")


class Table:
    """Prints each row as it comes, and ends with counts per folder and condition."""

    def __init__(self, classes: list[str], every_candidate: bool) -> None:
        self.width = min(max(len(display(label)) for label in classes) + len(", >99%"), 50)
        self.every_candidate = every_candidate
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.caveats: dict[str, None] = {}
        self.advised: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = defaultdict(list)
        self.last: Diagnosis | None = None

    def row(self, verdict: str, answer: object, path: str | None) -> None:
        show(f"{verdict:10}  {answer!s:{max(self.width, 9)}}  {path}".rstrip())

    def answer(self, found: Diagnosis, path: str | None) -> None:
        verdict = found.verdict.replace("_", " ")
        self.row(verdict, found.top[0], f"{path}{found.outcome.removeprefix(verdict)}")

    def add(self, found: Diagnosis | Failure) -> None:
        if not self.counts:
            self.row("verdict", "diagnosis", "photo")
        verdict = counted = found.verdict.replace("_", " ")
        paths = found.paths if isinstance(found, Diagnosis) else [found.path]
        if isinstance(found, Failure):
            self.row(verdict, "", found.path)
        else:
            self.answer(found, ", ".join(map(str, paths)))
            for candidate in found.top[1:] if found.verdict == "unsure" or self.every_candidate else ():
                self.row("", f"or {candidate}", "")
            if found.verdict == "unsure" and found.photos:
                show("Each photo alone:")
                for one in found.photos:
                    self.answer(one, one.path)
            counted = display(found.label) if found.verdict == "diagnosed" else found.outcome
            self.caveats |= dict.fromkeys(found.caveats)
            for line in found.advice:
                self.advised[line] += len(paths)
                self.examples[line] += map(str, paths[: NAMED - len(self.examples[line])])
            self.last = found
        for path in paths:
            self.counts[os.path.dirname(path or "") or "."][counted] += 1

    def end(self) -> None:
        if self.advised or self.caveats:
            show()
        for line, count in self.advised.most_common():
            show(line)
            show(f"  For {', '.join(self.examples[line])}" + f" and {count - NAMED:,} more" * (count > NAMED))
        for caveat in sorted(self.caveats):
            show(caveat)
        if self.last and sum(counts.total() for counts in self.counts.values()) == 1:
            show_note(self.last)
        for folder, counts in self.counts.items():
            show()
            show(f"{folder} ({counts.total():,} photo{'s' * (counts.total() != 1)})")
            for name, count in counts.most_common():
                show(f"{count:8,}  {name}")


@contextmanager
def csv_writer(path: Path) -> Iterator[Callable[[Diagnosis | Failure], object]]:
    """An earlier, untouched table of results is replaced once the new one is whole. Any other file is left alone."""
    table = Replaceable(path, "a table of results", "--csv", blank=",".join(CSV_COLUMNS).encode())

    def cells(found: Diagnosis | Failure) -> list[object]:
        row = found.to_dict()
        if isinstance(found, Diagnosis):
            row["top"] = "; ".join(f"{one.label} {percent(one.probability)}" for one in found.top)
            row["paths"] = "; ".join(map(str, row.get("paths", ())))
            row["advice"], row["caveats"] = " ".join(found.advice), " ".join(found.caveats)
        return [as_text(row.get(column)) for column in CSV_COLUMNS]

    with table.staged() as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(CSV_COLUMNS)
        yield lambda found: writer.writerow(cells(found))
