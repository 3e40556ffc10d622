"""Result files: one CSV and one plot per experiment, data and budget. A row of the CSV is one figure of one seed."""

import platform
import re
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common.tables import GAIN, PLACE, figure_of, notes, number, over_seeds, read_results, t_reach
from plant_disease.cli.terminal import complain, show
from plant_disease.evaluation.metrics import interval, summary
from plant_disease.files import as_text, staged, write_text
from plant_disease.parallel import CORES

RESULTS = Path(__file__).parents[1] / "results"


class Row(NamedTuple):
    table: str
    row: str
    column: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    photos: int | None = None
    note: str = ""


def share(table: str, row: str, column: str, hits: np.ndarray | list[bool]) -> Row:
    """A percentage with its Wilson interval."""
    if not len(hits):
        return not_run(table, row, "no photos to score", column)
    low, high = interval(np.asarray(hits))
    return Row(table, row, column, 100 * float(np.mean(hits)), 100 * low, 100 * high, len(hits))


def mean(table: str, row: str, column: str, values: np.ndarray | list[float]) -> Row:
    centre, reach = float(np.mean(values)), t_reach(values)
    return Row(table, row, column, centre, centre - reach, centre + reach, len(values))


def gain(table: str, row: str, over: str, right: np.ndarray, other: np.ndarray) -> Row:
    """Points gained over another row on the same photos, which is far surer than their two intervals suggest."""
    return mean(table, row, f"{GAIN} {over}", 100 * (np.asarray(right, float) - np.asarray(other, float)))


def classification(
    table: str, row: str, probabilities: np.ndarray, labels: np.ndarray, prefix: str = ""
) -> Iterator[Row]:
    yield share(table, row, f"{prefix}accuracy", probabilities.argmax(1) == labels)
    found = summary(probabilities, labels)
    for name in ("precision", "recall", "f1"):
        yield Row(
            table, row, prefix + name.replace("f1", "F1"), 100 * getattr(found, f"macro_{name}"), photos=len(labels)
        )


def not_run(table: str, row: str, why: str, column: str = "") -> Row:
    return Row(table, row, column, note=f"not run: {why}")


def method(table: str, text: str) -> Row:
    """How a table was made, or what it shows."""
    return Row(table, "", note=text)


def hardware(gpu: bool) -> str:
    if gpu:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return ", ".join(subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines())
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{CORES} cores of {named[1] if named else platform.machine()}"


def save_results(stem: Path, rows: dict[int, list[Row]], **about: str) -> None:
    """Replace these seeds' rows, keep other seeds', and print the whole."""
    path = Path(f"{stem}.csv")
    results = pd.concat(
        pd.DataFrame(found, columns=Row._fields).assign(seed=seed, **about) for seed, found in rows.items()
    )
    if path.exists():
        earlier = read_results(path)
        results = pd.concat([earlier[~earlier.seed.isin(rows)], results])
    write_text(path, results.map(as_text).to_csv(index=False, float_format="%.6g", lineterminator="\n"))
    results = read_results(path)
    joined = over_seeds(results)
    joined = joined.assign(long=longer_run(stem, joined) if about["budget"] == "quick" else np.nan)
    for table, part in joined.groupby("table", sort=False):
        show(f"\n{table} ({about['budget']} budget)".strip())
        for name, cells in part.groupby("row", sort=False):
            show(f"{name:{part.row.str.len().max()}}  " + "; ".join(map(spoken, cells.itertuples())))
        for text in notes(results, part):
            print(textwrap.fill(text, 110))
        show()
    save_figure(plot(joined.dropna(subset="value"), about["budget"]), Path(f"{stem}.png"))
    complain(f"Results: {path}")


def longer_run(stem: Path, cells: pd.DataFrame) -> pd.Series | float:
    """The committed figures of the same experiment's long budget."""
    path = next((RESULTS / stem.parent.name).glob("*-long.csv"), None)
    return cells[PLACE].merge(over_seeds(read_results(path)), "left", PLACE).value if path else np.nan


def spoken(cell: pd.Series) -> str:
    if pd.isna(cell.value):
        return str(cell.note)
    long = f", committed long run {number(cell.long)}" if pd.notna(cell.long) else ""
    return f"{cell.column} {figure_of(cell)}{long}"


def plot(joined: pd.DataFrame, budget: str) -> Figure:
    """Each table's first column, with the paper's figures as marks."""
    parts = [(name, part[part.column == part.column.iloc[0]]) for name, part in joined.groupby("table", sort=False)]
    heights = [0.28 * len(part) + 0.9 for _, part in parts]
    figure = Figure((9, sum(heights) or 1), layout="constrained")
    for axes, (name, part) in zip(
        figure.subplots(len(parts) or 1, squeeze=False, height_ratios=heights or None)[:, 0], parts, strict=False
    ):
        errors = np.nan_to_num([part.value - part.low, part.high - part.value]).clip(0)
        axes.barh(part.row, part.value, xerr=errors, color="#7fa6c9", label="ours, with 95% interval")
        if part.paper.notna().any():
            axes.plot(part.paper, part.row, "D", color="#b4451f", label="paper")
            axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        axes.set_title(f"{name} ({budget} budget)", fontsize=10, loc="right")
        axes.set(xlabel=part.column.iloc[0], ylim=(len(part) - 0.4, -0.6))
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    with staged(path) as partial:
        figure.savefig(partial, dpi=80)
