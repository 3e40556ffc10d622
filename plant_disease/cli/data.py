"""The commands `audit`, `download` and `evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from plant_disease import load
from plant_disease.cli.options import Data, Json, ModelName, Subset
from plant_disease.cli.terminal import complain, show

PROBLEMS = {
    "copies": "Sets of copies",
    "copies_across_splits": "Copies across splits",
    "conflicting_labels": "Copies with conflicting labels",
    "groups_across_splits": "Groups across splits",
}
LISTED = 15


def audit(data: Data, as_json: Json = False) -> None:
    """Count a data set's classes, and find unreadable files, copies and leaks."""
    from plant_disease.datasets.audit import audit
    from plant_disease.datasets.scan import scan

    report = audit(scan(data))
    if as_json:
        print(json.dumps(report))
    else:
        show(f"{report['photos']:,} readable photos in {len(report['classes'])} classes")
        for label, sides in report["classes"].items():
            show(
                f"{sum(sides.values()):8,}  {label} ({', '.join(f'{count:,} {side}' for side, count in sides.items())})"
            )
        show(f"Unreadable: {len(report['unreadable']):,}")
        for failure in report["unreadable"]:
            show(f"  {failure['error']}")
        for name, title in PROBLEMS.items():
            show(
                f"{title}: {len(report[name]):,}"
                + f" (the first {LISTED}; --json lists all)" * (len(report[name]) > LISTED)
            )
            for paths in report[name][:LISTED]:
                show("  " + " = ".join(paths))
    raise Exit(int(bool(report["unreadable"])))


def download(folder: Annotated[Path, Argument(metavar="DIR")] = Path("data")) -> None:
    """Download PlantVillage and PlantDoc from their authors' repositories."""
    from plant_disease.datasets.download import BY_HAND, download_all

    download_all(folder)
    for name, where in BY_HAND.items():
        if not (folder / name).exists():
            show(f"Unpack {where} into {folder / name}")


def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help="Class folders (also under train/val/test), or a CSV list.")],
    model: ModelName = "field",
    split: Annotated[
        str | None, Option(metavar="NAME", help="train, val, test or all.  [default: the held-out photos]")
    ] = None,
    subset: Subset = None,
    lighting: Annotated[bool, Option("--lighting", help="Also score at five light levels.")] = False,
    faithfulness: Annotated[bool, Option("--faithfulness", help="Also score the maps of up to 30 photos.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where report.html goes.  [default: evaluation; none with --json]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled photos, and write a report."""
    from plant_disease.datasets.scan import scan
    from plant_disease.evaluation.evaluate import evaluate

    result = evaluate(load(model), scan([data], subset), split, lighting, faithfulness)
    if as_json:
        print(json.dumps(result.figures))
    else:
        for line in result.headlines():
            show(line)
    if out or not as_json:
        from plant_disease.evaluation.report import write_report

        complain(f"Report: {write_report(result, out or Path('evaluation'))}")
    raise Exit(int(bool(result.figures["unreadable"])))
