"""docs/results and the README's figures, from result files and shipped cards: python -m experiments.common.manual"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from experiments.common.headlines import README, readme
from experiments.common.results import RESULTS
from experiments.common.tables import figure_of, notes, over_seeds, read_results
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder, shipped_names
from plant_disease.files import write_text

PAGES = RESULTS.parents[1] / "docs" / "results"
OPENING = "Generated; do not edit. [How to read and repeat these](../experiments.md)."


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


def experiment_page(folder: Path) -> Iterator[str]:
    yield from (f"# {folder.name}", "", OPENING)
    for path in sorted(folder.glob("*.csv")):
        results = read_results(path)
        first, seeds = results.iloc[0], ", ".join(map(str, results.seed.unique()))
        machines = "; ".join(results.hardware.unique())
        plots = " ".join(
            f"[plot](../../experiments/results/{png.relative_to(RESULTS).as_posix()})"
            for png in sorted(folder.glob(f"{path.stem}*.png"))
        )
        yield from ("", f"Data `{first.data}`, budget **{first.budget}**, seed {seeds}, {machines}. {plots}")
        for table, part in over_seeds(results).groupby("table", sort=False):
            yield from ("", f"## {table} ({first.budget} budget)", "")
            yield from (f"{text}\n" for text in notes(results, part))
            yield from markdown(part)


def models_page() -> Iterator[str]:
    yield from ("# The shipped models' scores", "", f"{OPENING} Top-1 through LiteRT, from each model's own card.", "")
    yield from ("| model | test photos | top-1 | each path alone |", "| --- | --- | --- | --- |")
    for name in shipped_names():
        card = ModelFolder(name).card
        tests = {part: scores for part, scores in card.scores.items() if part.endswith("/test")}
        for part, scores in tests.items():
            alone = ", ".join(f"{path} {own[part]:.2%}" for path, own in (card.training.paths_alone or {}).items())
            figure = f"**{scores.accuracy:.2%}** ({scores.accuracy_low:.1%} to {scores.accuracy_high:.1%})"
            yield f"| `{name}` | {scores.photos:,} of {part.removesuffix('/test')} | {figure} | {alone} |"
        if len(tests) > 1:
            right, count = (
                sum(round(one.accuracy * one.photos) for one in tests.values()),
                sum(one.photos for one in tests.values()),
            )
            yield f"| `{name}` | all {count:,} | **{right / count:.2%}** | |"
    yield from crops_table(ModelFolder().card)


def crops_table(card: Card) -> Iterator[str]:
    yield from (
        "",
        "## `field` by crop",
        "",
        "On each crop's field test photos, or else its lab ones; no crop named.",
        "",
    )
    yield from (
        "| crop | field sources | all sources | photos | top-1 | diagnosed | right of those |",
        "| --- " * 7 + "|",
    )
    for crop, own in (card.training.crops or {}).items():
        if scores := own.scores:
            shares = (scores.accuracy, scores.diagnosed, scores.diagnosed_right)
            figures = " | ".join("" if share is None else f"{share:.0%}" for share in shares)
            yield f"| {crop} | {own.field_sources} | {', '.join(own.sources)} | {scores.photos:,} | {figures} |"


def pages() -> dict[Path, str]:
    lines = {folder.name: experiment_page(folder) for folder in RESULTS.glob("*/")} | {"models": models_page()}
    return {
        PAGES / f"{name}.md": "\n".join(own).replace("\n\n\n", "\n\n").rstrip() + "\n" for name, own in lines.items()
    }


def write_manual() -> None:
    for path, text in (pages() | {README: readme()}).items():
        write_text(path, text)


if __name__ == "__main__":
    write_manual()
