"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Photos = Annotated[list[str], Argument(metavar="PATH...", help="Photos, or folders to search.")]
Data = Annotated[
    list[Path], Argument(metavar="DATA...", help="Class folders (also under train/val/test), or a CSV list.")
]
ModelName = Annotated[str, Option("--model", metavar="M", help="A shipped model's name, or a model folder.")]
Crop = Annotated[str | None, Option(metavar="NAME", help="Limit the answer to this crop.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N")]
Subset = Annotated[
    str | None, Option(metavar="NAME", help="Keep one data set of DATA, or the classes of plantvillagedoc.")
]
