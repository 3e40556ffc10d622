"""What a reader is told of a result file: means over seeds, the papers' figures, and what can be told apart."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

PAPER = Path(__file__).parents[1] / "papers.csv"
PLACE = ["table", "row", "column"]
GAIN = "gain"  # Opens the name of a column of differences between two rows, on the same photos.


def t_reach(values: np.ndarray | list[float] | pd.Series) -> float:
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)) if len(values) > 1 else 0.0


def read_results(path: Path) -> pd.DataFrame:
    texts = [*PLACE, "note"]
    return pd.read_csv(path, dtype=dict.fromkeys(texts, str)).fillna(dict.fromkeys(texts, ""))


def over_seeds(results: pd.DataFrame) -> pd.DataFrame:
    """Means beside the papers' figures. The interval is the wider of the photos' and the seeds' (Student's t)."""
    places = results[results.row != ""].groupby(PLACE, sort=False)
    joined = places.agg({"value": "mean", "low": "mean", "high": "mean", "photos": "max", "note": "first"})
    reach = places.value.agg(t_reach).replace(0, np.nan)
    joined = joined.assign(
        low=np.fmin(joined.low, joined.value - reach), high=np.fmax(joined.high, joined.value + reach)
    )
    return joined.reset_index().merge(pd.read_csv(PAPER), "left", PLACE, validate="one_to_one")


def number(value: float, places: int = 1) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0 < abs(value) < 1 else f"{value:,.{places + (0 < abs(value) < 10)}f}"


def figure_of(cell: pd.Series, mark: str = "") -> str:
    spread = f" ({number(cell.low)} to {number(cell.high)})" if pd.notna(cell.low) else ""
    return f"{mark}{number(cell.value)}{mark}{spread}" + (f", paper {cell.paper:g}" if pd.notna(cell.paper) else "")


def findings(cells: pd.DataFrame) -> Iterator[str]:
    """For each column of gains: whose interval lies above nought, below it, or on both sides."""
    for column, part in cells[cells.column.str.startswith(GAIN)].groupby("column", sort=False):
        kinds = {"shows for": part.low > 0, "is a loss for": part.high < 0}
        kinds["cannot be told from nought for"] = ~np.any(list(kinds.values()), 0)
        told = [f"{kind}: {', '.join(part.row[rows])}" for kind, rows in kinds.items() if rows.any()]
        yield f"The {column} {'; '.join(told)}."


def notes(results: pd.DataFrame, cells: pd.DataFrame) -> list[str]:
    """What stands with one table: how its first seed was run, and what it shows."""
    own = results[(results.table == cells.table.iloc[0]) & (results.row == "")]
    return [*own.note[own.seed == own.seed.min()].unique(), *findings(cells)]
