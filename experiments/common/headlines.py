"""The README's table of figures, from the result files."""

from collections.abc import Iterator

from experiments.common.results import RESULTS
from experiments.common.tables import read_results

README = RESULTS.parents[1] / "README.md"
START, END = "## Figures\n", "\n## Manual"
SOURCES = {
    "Sources never trained on": "sources never trained on",
    "Web and field photos (PlantDoc test)": "PlantDoc",
    "Lab photos": "lab",
}


def figure(experiment: str, row: str, column: str) -> float:
    """From the first table that has it."""
    results = read_results(next((RESULTS / experiment).glob("*.csv")))
    return float(results.value[(results.row == row) & (results.column == column)].iloc[0])


def verdicts(row: str) -> str:
    top, given, right = (figure("doubt", row, column) for column in ("top-1", "diagnosed", "right of those"))
    return f"{top:.1f}% top-1; {given:.0f}% diagnosed, {right:.1f}% of them rightly"


def figures() -> Iterator[str]:
    yield from ("", "| [`field` on](docs/results/doubt.md) | with the crop named | without |", "| --- | --- | --- |")
    yield from (f"| {name} | {verdicts(f'{row}, crop named')} | {verdicts(row)} |" for name, row in SOURCES.items())
    yield f"| Unknown crops (rice, coffee) | | {figure('doubt', 'unknown crops', 'diagnosed'):.0f}% diagnosed |"
    rice, coffee = (figure("adding", source, "top-1") for source in ("sethy-rice", "bracol-coffee"))
    yield ""
    yield (
        f"- [A new crop from 20 photos a class](docs/results/adding.md): rice {rice:.0f}% and coffee {coffee:.0f}% "
        f"top-1 among all classes. Adding 200 photos takes {figure('adding', '200 photos of 256 px', 'seconds'):.1f} s."
    )
    seconds = figure("peers", "plant-disease predict", "seconds")
    best, plain = (figure("peers", f"{name} loop", "we are this many times as fast") for name in ("OpenVINO", "LiteRT"))
    yield (
        f"- [A folder of 1,000 photos](docs/results/peers.md) takes {seconds:.1f} s on two cores: {best:.1f} times as "
        f"fast as a bare OpenVINO loop, and {plain:.1f} times LiteRT's."
    )


def readme() -> str:
    before, rest = README.read_text(encoding="utf-8").split(START)
    return before + START + "\n".join(figures()) + "\n" + rest[rest.index(END) :]
