"""Dates and positions, as people and spreadsheets write them in a list."""

import datetime as dt
import re
from contextlib import suppress
from pathlib import Path

from plant_disease.datasets.csv_list import refusal
from plant_disease.labels.names import fold
from plant_disease.survey.shot import Position

BLANK = {"", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown"}
TIME = re.compile(r"(,? |t)\d\d?:\d\d.*")
PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
DAY_FIRST, MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
ANGLE = re.compile(rf"([-+]?)({NUMBER})(?:[°o] ?(?:({NUMBER})['\u2019\u2032] ?(?:({NUMBER})[\"\u201d\u2032']+)?)?)?")


def day_of(cell: str, forms: tuple[str, ...]) -> dt.date | None:
    with suppress(ValueError):
        return dt.datetime.fromisoformat(cell).date()
    words = " ".join(re.findall(r"\w+", TIME.sub("", fold(cell))))
    for form in (*PLAIN_DATES, *forms):
        with suppress(ValueError):
            return dt.datetime.strptime(words, form).date()
    return None


def dates(cells: dict[int, str], source: Path) -> dict[int, dt.date | None]:
    """By line. Whether the day or the month comes first is settled for the whole column, and never guessed."""
    given = {line: cell for line, cell in cells.items() if fold(cell) not in BLANK}
    one = {line: day_of(cell, DAY_FIRST) for line, cell in given.items()}
    other = {line: day_of(cell, () if re.match(r"\d+\.", cell) else MONTH_FIRST) for line, cell in given.items()}
    whole = [reading for reading in (one, other) if all(reading.values())]
    if len(whole) == 1 or (whole and one == other):
        return whole[0]
    unread = [line for line in given if not one[line] and not other[line]]
    line = (unread or [line for line in given if one[line] != other[line]])[0]
    cause = "is not a date" if unread else "may have the day or the month first"
    raise refusal(source, line, f"{given[line]!r} {cause}; write dates as year-month-day, as in 2025-06-30")


def angle(cell: str, sides: str) -> float:
    """Decimal degrees, or degrees, minutes and seconds. `sides` is the letters of the positive and negative sides."""
    text = fold(cell).replace(",", ".").replace("\u2212", "-").removeprefix("'")
    side = "".join(letter for letter in text[:1] + text[-1:] if letter in sides)
    if not (found := ANGLE.fullmatch(text.strip(f"{sides} "))) or len(side + found[1]) > 1:
        raise ValueError(f"{cell!r} is not a {'latitude' if sides == 'ns' else 'longitude'} in degrees, as in -1.2921")
    size = sum(float(part or 0) / 60**i for i, part in enumerate(found.groups()[1:]))
    return -size if side + found[1] in ("-", sides[1]) else size


def position(latitude: str, longitude: str, source: Path, line: int) -> Position | None:
    try:
        blank = {fold(latitude), fold(longitude)} & BLANK
        return None if blank else Position.of(angle(latitude, "ns"), angle(longitude, "ew"))
    except ValueError as error:
        raise refusal(source, line, str(error)) from error
