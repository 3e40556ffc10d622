"""The commands `models` and `export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plant_disease import load
from plant_disease.cli import options
from plant_disease.cli.terminal import show
from plant_disease.export import FORMATS

if TYPE_CHECKING:
    from plant_disease.diagnosis.card import Card

FEW_PHOTOS = 100
LISTED = 8  # With more scores than this, only the test photos' are shown.


def show_card(name: object, card: Card, in_full: bool = False) -> None:
    from plant_disease.labels.crops import crops_of
    from plant_disease.labels.label import Label, display

    show(f"{name}: {card.architecture}, {card.size} px{', IACE' * card.iace}, {len(card.classes)} classes")
    if summary := card.training.summary:
        show(f"  {summary}")
    crops = crops_of(card.classes)
    if crops and not in_full:
        show(f"  Crops: {', '.join(crops)}")
    for crop in crops if in_full else ():
        own = sorted((one.healthy, one.condition) for one in map(Label.of, card.classes) if one.crop == crop)
        show(f"  {crop}: {'; '.join(condition for _, condition in own)}")
    if in_full and (others := [label for label in card.classes if not Label.of(label).crop]):
        show(f"  {'Also' if crops else 'Classes'}: {'; '.join(map(display, others))}")
    if card.lab_only:
        listed = "every class" if card.lab_only == card.classes else "; ".join(map(display, card.lab_only))
        show(f"  Learned from lab photos only: {listed}")
    if added := card.training.added:
        show(f"  Added {added.photos:,} photos, and {len(added.classes)} new classes.")
        show(f"  Those photos, each held back in turn: {added.local or 'too few to score'}")
        show(f"  The old classes: {added.known or 'no validation photos are remembered'}")
    crossed = card.training.cross_validation
    parts = card.scores | ({"cross-validation": crossed} if crossed else {})
    for part, scores in parts.items():
        if len(parts) <= LISTED or part.endswith("/test"):
            show(f"  {part}: {scores}")
    for path, alone in (card.training.paths_alone or {}).items():
        largest = sorted(alone.items(), key=lambda one: -card.scores[one[0]].photos)[:4]
        show(f"  The {path} path alone: " + ", ".join(f"{part} {right:.1%}" for part, right in largest))
    if parts and (most := max(parts.values(), key=lambda scores: scores.photos)).photos < FEW_PHOTOS:
        show(
            f"  These scores are rough: {most.photos} photos show only that it is right between "
            f"{most.accuracy_low:.0%} and {most.accuracy_high:.0%} of the time (95% interval), on photos like "
            "these. More photos narrow that."
        )


@click.command()
@click.argument("names", nargs=-1, metavar="[M]...")
@options.as_json
def models(names: tuple[str, ...], as_json: bool) -> None:
    """Describe the shipped models, or a model folder."""
    from plant_disease.diagnosis.folder import ModelFolder, shipped_names

    for name in names or shipped_names():
        card = ModelFolder(name).card
        if as_json:
            print(json.dumps({"name": name, **json.loads(card.to_json())}))
        else:
            show_card(name, card, in_full=True)


@click.command()
@options.model
@click.option("--format", "kind", type=click.Choice(list(FORMATS)), required=True)
@click.option("--out", type=options.PATH, required=True, help="A folder for savedmodel and web, a file for the others.")
@click.option("--quantize", type=click.Choice(["fp16", "int8"]), help="For litert and mediapipe.")
@click.option(
    "--photos", multiple=True, metavar="PATH", help="Photos to check the export on, and to calibrate int8 with."
)
@options.as_json
def export(model: str, kind: str, out: Path, quantize: str | None, photos: tuple[str, ...], as_json: bool) -> None:
    """Export a model for an app, and check it against Keras."""
    report = load(model).export(kind, out, quantize, photos)
    if as_json:
        print(json.dumps(report))
    else:
        show(f"Wrote {out} ({report['bytes'] / 1e6:.1f} MB). Against Keras, {report['agreement']}.")
