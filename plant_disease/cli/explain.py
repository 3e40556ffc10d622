"""The command `explain`."""

import json
import os
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import click

from plant_disease import load
from plant_disease.cli import options
from plant_disease.cli.diagnose import one_thread_for_blas
from plant_disease.cli.terminal import complain, show
from plant_disease.errors import PhotoError, UserError
from plant_disease.explain import DEFAULT_METHOD, LIME_SAMPLES, METHODS
from plant_disease.files import prove_writable
from plant_disease.labels.label import display
from plant_disease.parallel import CORES, ordered_map
from plant_disease.partials import partial_in
from plant_disease.progress import track


def save_figure(png: bytes, photo: str, ending: str, out: Path) -> Path:
    """Under a name that no file has, which is taken only once the figure is whole."""
    out.mkdir(parents=True, exist_ok=True)
    stem = os.fsencode(Path(photo).stem)[:150].decode(errors="ignore").lstrip(".")
    with partial_in(out) as partial:
        partial.write_bytes(png)
        for number in count(1):
            path = out / f"{stem}{ending}{f'-{number}' * (number > 1)}.png"
            with suppress(FileExistsError):
                if not path.with_suffix(".npz").exists():
                    path.touch(exist_ok=False)  # Of several runs, only one can create it.
                    break
        return partial.replace(path)


@click.command()
@options.photos
@options.model
@click.option(
    "--method", default=DEFAULT_METHOD, show_default=True, metavar="A,B", help=f"Any of {', '.join(METHODS)}."
)
@click.option("--class", "label", metavar="NAME", help="Explain this class, not the best one.")
@options.crop
@click.option("--paths", is_flag=True, help="Also draw each Mob-Res path.")
@click.option("--maps", is_flag=True, help="Also save the raw maps as .npz.")
@click.option("--faithfulness", is_flag=True, help="Score each map by deletion and insertion.")
@click.option("--samples", default=LIME_SAMPLES, show_default=True, metavar="N", help="LIME's samples.")
@options.seed
@click.option(
    "--out", type=options.PATH, default="explanations", show_default=True, metavar="DIR", help="For the figures."
)
@options.as_json
def explain(
    photos: tuple[str, ...],
    model: str,
    method: str,
    label: str | None,
    crop: str | None,
    paths: bool,
    maps: bool,
    faithfulness: bool,
    samples: int,
    seed: int,
    out: Path,
    as_json: bool,
) -> None:
    """Diagnose photos and draw a picture of why."""
    one_thread_for_blas()
    from plant_disease.cli.answers import show_whole
    from plant_disease.diagnosis.result import Failure
    from plant_disease.explain.methods import parse_methods
    from plant_disease.imaging.find import FIGURE_ENDING, find_photos

    loaded, methods, failed = load(model), parse_methods(method), False
    loaded.runner.warm_up()
    prove_writable(out)
    found = list(find_photos(photos))
    if not found:
        raise UserError(f"no photos in {', '.join(photos)}")

    def one(path: str) -> tuple[Any, bytes]:
        try:
            explained = loaded.explain(path, methods, label, crop, paths, seed, samples, faithfulness)
        except PhotoError as error:
            return Failure(path, str(error)), b""
        return explained, explained.png()

    many_passes = faithfulness or any(METHODS[name].slow for name in methods)  # These use every core themselves.
    results = map(one, found) if many_passes or len(found) == 1 else ordered_map(one, found, CORES)
    for path, (result, png) in zip(found, track(results, "Explaining", len(found)), strict=True):
        written = {}
        if isinstance(result, Failure):
            failed = True
            complain(result.error)
        else:
            figure = written["figure"] = save_figure(png, path, FIGURE_ENDING, out)
            if maps:
                result.save_maps(written.setdefault("maps", figure.with_suffix(".npz")))
        if as_json:
            print(json.dumps(result.to_dict() | written, default=str), flush=True)
        elif written:
            show_whole(result.diagnosis)
            if label:
                show(f"  The maps show the evidence for {display(result.label)}.")
            for name, scores in result.faithfulness.items():
                deletion, insertion = scores["deletion_auc"], scores["insertion_auc"]
                show(f"  {name}: deletion AUC {deletion:.3f} (low is good), insertion AUC {insertion:.3f} (high is)")
            for name, file in written.items():
                show(f"  {name.capitalize()}: {file}")
    sys.exit(int(failed))
