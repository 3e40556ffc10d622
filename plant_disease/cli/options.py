"""Arguments that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

photos = click.argument("photos", nargs=-1, required=True, metavar="PATH...")
data = click.argument("data", nargs=-1, required=True, type=PATH)
model = click.option(
    "--model", default="field", metavar="M", help="A shipped model (field, mobres, hfanet) or a model folder."
)
crop = click.option("--crop", metavar="NAME", help="Limit the answer to this crop.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
seed = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N")
subset = click.option("--subset", metavar="NAME", help="Keep one data set of DATA, or the classes of plantvillagedoc.")
new_model = click.option("--out", type=PATH, required=True, metavar="DIR", help="The new model folder.")
