"""docs/results.md, generated from the result files: python -m experiments.common.manual"""

from collections.abc import Iterator

import pandas as pd

from experiments.common.results import RESULTS
from experiments.common.tables import figure_of, notes, over_seeds, read_results
from plant_disease.files import write_text

MANUAL = RESULTS.parents[1] / "docs" / "results.md"
OPENING = """# Results

Generated from `experiments/results/`; do not edit. [experiments.md](experiments.md) says how to run these and what
they show. A cell is our figure, its 95% interval in brackets, and after "paper" the paper's own figure, which was
measured on other photos. Scores are percentages unless the column names a unit or an area."""


def cell(found: pd.Series) -> str:
    return str(found.note) if pd.isna(found.value) else figure_of(found, "**")


def markdown(part: pd.DataFrame) -> Iterator[str]:
    measured = part[part.column != ""]
    columns = list(dict.fromkeys(measured.column))
    if columns:
        yield "| " + " | ".join(["", *columns, "photos"]) + " |"
        yield "| --- " * (len(columns) + 2) + "|"
    for name, cells in measured.groupby("row", sort=False):
        texts = {found.column: cell(found) for found in cells.itertuples()}
        counts = ", ".join(f"{count:,.0f}" for count in cells.photos.dropna().unique())
        yield (
            "| "
            + " | ".join(text.replace("|", "\\|") for text in (name, *(texts.get(c, "") for c in columns), counts))
            + " |"
        )
    yield ""
    for why, rows in part[part.column == ""].groupby("note", sort=False):
        yield f"- {'; '.join(rows.row)}: {why}."


def manual() -> str:
    lines = [OPENING]
    for path in sorted(RESULTS.glob("*/*.csv")):
        results = read_results(path)
        first, seeds = results.iloc[0], ", ".join(map(str, results.seed.unique()))
        machines = "; ".join(results.hardware.unique())
        plots = " ".join(
            f"[plot](../experiments/results/{png.relative_to(RESULTS).as_posix()})"
            for png in sorted(path.parent.glob(f"{path.stem}*.png"))
        )
        lines += ["", f"## make {path.parent.name}", ""]
        lines += [f"Data `{first.data}`, budget **{first.budget}**, seed {seeds}, {machines}. {plots}"]
        for table, part in over_seeds(results).groupby("table", sort=False):
            lines += ["", f"### {table} ({first.budget} budget)", ""]
            lines += [f"{text}\n" for text in notes(results, part)]
            lines += markdown(part)
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip() + "\n"


def write_manual() -> None:
    write_text(MANUAL, manual())


if __name__ == "__main__":
    write_manual()
