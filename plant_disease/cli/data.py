"""The commands `audit`, `download` and `evaluate`."""

import json
import sys
from pathlib import Path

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
            if name not in report:
                continue
            show(
                f"{title}: {len(report[name]):,}"
                + f" (the first {LISTED}; --json lists all)" * (len(report[name]) > LISTED)
            )
            for paths in report[name][:LISTED]:
                show("  " + " = ".join(paths))
    sys.exit(int(bool(report["unreadable"])))


@click.command()
@click.argument("folder", type=options.PATH, default="data")
def download(folder: Path) -> None:
    """Download PlantVillage and PlantDoc from their authors."""
    from plant_disease.datasets.download import BY_HAND, download_all

    download_all(folder)
    for name, where in BY_HAND.items():
        if not (folder / name).exists():
            show(f"Unpack {where} into {folder / name}")


@click.command()
@click.argument("data", type=options.PATH)
@options.model
@click.option("--split", metavar="NAME", help="train, val, test or all (the held-out photos).")
@options.subset
@click.option("--lighting", is_flag=True, help="Also score at five light levels.")
@click.option("--faithfulness", is_flag=True, help="Also score the maps of up to 30 photos.")
@click.option("--out", type=options.PATH, metavar="DIR", help="For report.html (evaluation; none with --json).")
@options.as_json
def evaluate(
    data: Path,
    model: str,
    split: str | None,
    subset: str | None,
    lighting: bool,
    faithfulness: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Score a model on labelled photos, and write a report."""
    from plant_disease.datasets.scan import scan
    from plant_disease.evaluation.evaluate import evaluate

    if report := out or (None if as_json else Path("evaluation")):
        from plant_disease.evaluation.report import report_files, write_report

        report_files(report)  # Refuses now what would be refused after the work.
    result = evaluate(load(model), scan([data], subset), split, lighting, faithfulness)
    if as_json:
        print(json.dumps(result.figures))
    else:
        for line in result.headlines():
            show(line)
    if report:
        complain(f"Report: {write_report(result, report)}")
    sys.exit(int(bool(result.figures["unreadable"])))
