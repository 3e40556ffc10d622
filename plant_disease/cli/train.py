"""The commands `train` and `finish`."""

import os
from pathlib import Path
from typing import Any

import click

import plant_disease
from plant_disease.cli import options
from plant_disease.cli.models import show_card
from plant_disease.cli.terminal import show


@click.command()
@options.data
@options.new_model
@click.option("--model", metavar="PRESET", help="A network, such as hfanet, mobres, mobres-field or dinov2.")
@click.option("--from", "from_", metavar="M", help="Start from this model (field, unless --model is given).")
@click.option("--add", is_flag=True, help="Learn these photos, and keep every class of that model.")
@click.option("--head-only/--fine-tune", default=None, help="The last layer alone (the default without a GPU), or all.")
@click.option("--recipe", metavar="NAME", help="A recipe's name or JSON file (tuned).")
@click.option("--epochs", type=click.IntRange(1), metavar="N")
@options.seed
@click.option("--resume", is_flag=True, help="Go on from the checkpoint of the same command, if there is one.")
@options.subset
@click.option("--teacher", metavar="M", help="Distil from this model.")
def train(data: tuple[Path, ...], out: Path, **choices: Any) -> None:
    """Train a model on your photos. DATA is class folders (also under train/val/test), or a CSV list."""
    try:
        show_card(out, plant_disease.train(data, out, **choices).card)
    except plant_disease.UnfinishedError as unfinished:
        show(str(unfinished))


@click.command()
@click.argument("checkpoint", type=options.PATH)
@options.data
@options.new_model
def finish(checkpoint: Path, data: tuple[Path, ...], out: Path) -> None:
    """Turn a checkpoint into a model folder."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    from plant_disease.datasets.scan import scan
    from plant_disease.training.checkpoint import Checkpoint
    from plant_disease.training.finish import finish

    show_card(out, finish(Checkpoint(checkpoint), scan(data), out))
