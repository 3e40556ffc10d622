"""The commands `train` and `finish`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plant_disease.cli.models import show_card
from plant_disease.cli.options import Data, Seed, Subset
from plant_disease.cli.terminal import show

Out = Annotated[Path, Option(metavar="DIR", help="The new model folder.")]


def train(
    data: Data,
    out: Out,
    preset: Annotated[
        str | None,
        Option("--model", metavar="PRESET", help="A network, such as hfanet, mobres, mobres-field or dinov2."),
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="M", help="Start from this model.  [default: field, unless --model]")
    ] = None,
    head_only: Annotated[
        bool | None,
        Option("--head-only/--fine-tune", help="Train the last layer alone (the default without a GPU), or all."),
    ] = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="A recipe's name or JSON file.  [default: tuned]")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, metavar="N")] = None,
    seed: Seed = 0,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint of the same command, if there is one.")
    ] = False,
    subset: Subset = None,
    teacher: Annotated[str | None, Option(metavar="M", help="Distil from this model.")] = None,
) -> None:
    """Train a model on your photos."""
    from plant_disease.training.checkpoint import Checkpoint
    from plant_disease.training.job import train

    result = train(data, out, preset, start, head_only, recipe, epochs, seed, resume, subset, teacher)
    if isinstance(result, Checkpoint):
        show(
            f"Trained {result.path}. Where TensorFlow is installed, `plant-disease finish` makes a model folder of it."
        )
    else:
        show_card(out, result)


def finish(checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT")], data: Data, out: Out) -> None:
    """Turn a checkpoint into a model folder."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    from plant_disease.datasets.scan import scan
    from plant_disease.training.checkpoint import Checkpoint
    from plant_disease.training.finish import finish

    show_card(out, finish(Checkpoint(checkpoint), scan(data), out))
