"""The commands `audit`, `download` and `evaluate`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from plant_disease import load
from plant_disease.cli import options
from plant_disease.cli.terminal import complain, show

PROBLEMS = {
    "copies": "Sets of copies",
    "copies_across_splits": "Copies across splits",
    "conflicting_labels": "Copies with conflicting labels",
    "groups_across_splits": "Groups across splits",
    "crops": "Sets of crops of one photo",
    "crops_across_splits": "Crops across splits",
}
LISTED = 15


@click.command()
@options.data
@click.option("--quick", is_flag=True, help="Do not look for crops, which takes a pass of the model.")
@options.as_json
def audit(data: tuple[Path, ...], quick: bool, as_json: bool) -> None:
    """Find unreadable files, copies, crops and leaks in a data set."""
    from plant_disease.datasets.audit import audit
    from plant_disease.datasets.scan import scan

    report = audit(scan(data), crops=not quick)
    if as_json:
        print(json.dumps(report.to_dict()))
    else:
        show(f"{report.photos:,} readable photos in {len(report.classes)} classes")
        for label, sides in report.classes.items():
            counts = ", ".join(f"{count:,} {side}" for side, count in sides.items())
            show(f"{sum(sides.values()):8,}  {label} ({counts})")
        show(f"Unreadable: {len(report.unreadable):,}")
        for error in report.unreadable.values():
            show(f"  {error}")
        for name, sets in report.problems.items():
            show(f"{PROBLEMS[name]}: {len(sets):,}" + f" (the first {LISTED}; --json lists all)" * (len(sets) > LISTED))
            for paths in sets[:LISTED]:
                show("  " + " = ".join(paths))
    sys.exit(int(bool(report.unreadable)))


@click.command()
@click.argument("folder", type=options.PATH, default="data")
def download(folder: Path) -> None:
    """Download PlantVillage, PlantDoc, and the bean and cassava sets from their authors."""
    from plant_disease.datasets.download import download_all
    from plant_disease.datasets.public import by_hand

    download_all(folder)
    for name, where in by_hand().items():
        if not (folder / name).exists():
            show(f"Unpack {where} into {folder / name}")


@click.command()
@click.argument("data", type=options.PATH)
@options.model
@click.option("--split", metavar="NAME", help="train, val, test or all (the held-out photos).")
@options.subset
@click.option("--crop", metavar="NAME", help="Name this crop, and score its photos; `label` names each photo's own.")
@click.option("--lighting", is_flag=True, help="Also score at five light levels.")
@click.option("--faithfulness", is_flag=True, help="Also score the maps of up to 30 photos.")
@click.option("--out", type=options.PATH, metavar="DIR", help="For report.html (evaluation; none with --json).")
@options.as_json
def evaluate(data: Path, model: str, out: Path | None, as_json: bool, **choices: Any) -> None:
    """Score a model on labelled photos, and write a report."""
    if report := out or (None if as_json else Path("evaluation")):
        from plant_disease.evaluation.report import report_files

        report_files(report)  # Refuses now what would be refused after the work.
    result = load(model).evaluate(data, **choices)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        for line in result.headlines():
            show(line)
    if report:
        complain(f"Report: {result.save(report)}")
    sys.exit(int(bool(result.unreadable)))
