"""The commands `models` and `export`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from plant_disease import load
from plant_disease.cli.options import Json, ModelName
from plant_disease.cli.terminal import show

if TYPE_CHECKING:
    from plant_disease.diagnosis.card import Card


def show_card(name: object, card: "Card") -> None:
    from plant_disease.labels.crops import crops_of
    from plant_disease.labels.names import display

    show(f"{name}: {card.architecture}, {card.size} px{', IACE' * card.iace}, {len(card.classes)} classes")
    if summary := card.training.get("summary"):
        show(f"  {summary}")
    if crops := crops_of(card.classes):
        show(f"  Crops: {', '.join(crops)}")
    if card.lab_only:
        listed = "every class" if card.lab_only == card.classes else "; ".join(map(display, card.lab_only))
        show(f"  Learned from lab photos only: {listed}")
    for part, scores in card.scores.items():
        spread = f"{scores['accuracy_low']:.1%} to {scores['accuracy_high']:.1%}"
        show(f"  {part}: {scores['accuracy']:.1%} right ({spread}) on {scores['photos']:,} photos")


def models(
    names: Annotated[
        list[str] | None, Argument(metavar="[M]...", help="Models to describe; by default the shipped ones.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Describe the shipped models, or a model folder."""
    from plant_disease.diagnosis.folder import ModelFolder, shipped_names

    for name in names or shipped_names():
        card = ModelFolder(name).card
        if as_json:
            print(json.dumps({"name": name, **json.loads(card.to_json())}))
        else:
            show_card(name, card)


def export(
    kind: Annotated[Literal["savedmodel", "litert", "onnx"], Option("--format")],
    out: Annotated[Path, Option(metavar="PATH", help="A folder for savedmodel, a file for the others.")],
    model: ModelName = "field",
    quantize: Annotated[Literal["fp16", "int8"] | None, Option(help="For litert.")] = None,
    photos: Annotated[
        list[str] | None, Option(metavar="PATH", help="Photos to check the export on, and calibrate int8 with.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Export a model for an app, and check it against Keras."""
    report = load(model).export(kind, out, quantize, photos or ())
    if as_json:
        print(json.dumps(report))
    else:
        show(f"Wrote {out} ({report['bytes'] / 1e6:.1f} MB). Against Keras, {report['agreement']}.")
