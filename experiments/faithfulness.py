"""HFA-Net's Table 7 (deletion and insertion) for every method, the pointing game, and a randomised-weights check.

    make faithfulness

Cost: over an hour on one slow core (quick); hours on a GPU (paper: more photos and two trained networks).
Expect every method to beat the random map. The default picture is chosen on the validation table.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import keras
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from experiments.common import budgets
from experiments.common.learn import at_size
from experiments.common.results import Row, mean, method, not_run, save_figure, share
from experiments.common.setting import Setting, run
from experiments.common.tables import GAIN
from plant_disease import load
from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.runner import prepare
from plant_disease.evaluation.faithfulness import areas, map_curves, points_at, random_map
from plant_disease.explain import METHODS, ONE_PASS, QUICK
from plant_disease.explain.cams import Cam
from plant_disease.explain.focus import tint_of
from plant_disease.imaging.decode import read
from plant_disease.imaging.find import find_photos
from plant_disease.models.blocks import body_of
from plant_disease.models.store import build
from plant_disease.progress import track

PAIRED_PHOTOS = 200
LEAST_SIZE = 64  # At 32 px HFA-Net's last map is one cell, and points nowhere.
COLUMNS = ("deletion AUC", "insertion AUC", "mean deletion confidence", "mean insertion confidence")
NET = (-1, 1, 0, 0)  # Of the columns: insertion less deletion.


def all_curves(
    name: str | Path, paths: list[str], methods: list[str], seed: int, steps: int
) -> dict[str, list[np.ndarray]]:
    model = load(name)
    found = [
        map_curves(model, model.explain(path, methods, seed=seed), seed + i, steps)
        for i, path in enumerate(track(paths, "Curves", len(paths)))
    ]
    return {one: [curves[one] for curves in found] for one in found[0]}


def areas_of(curves: list[np.ndarray]) -> np.ndarray:
    """Photos by COLUMNS."""
    return np.array([list(areas(both).values()) for both in np.array(curves)])


def pointing(setting: Setting, folder: Path) -> Iterator[Row]:
    table, model = "Pointing game, field", load()
    hits: dict[str, list[bool]] = {}
    for i, path in enumerate(path for path in find_photos([folder]) if ".mask." not in path):
        mask, size = np.asarray(read(Path(path).with_suffix(".mask.png"))).max(2), model.card.size
        found = model.explain(path, QUICK)
        centre = -np.hypot(*(np.indices((size, size)) - size // 2))
        for name, values in (
            found.maps
            | {
                "colour alone": tint_of(found.pixels / 255),
                "centre guess": centre,
                "random": random_map(size, setting.seed + i),
            }
        ).items():
            hits.setdefault(name, []).append(points_at(values, mask))
    yield from (share(table, name, "peak on a lesion", right) for name, right in hits.items())


def randomised(setting: Setting, paths: list[str]) -> Iterator[Row]:
    """Adebayo et al. 2018: a map that survives random weights shows the photo, not the model."""
    table, model = "Maps after randomising weights, field", load()
    keras.utils.set_random_seed(setting.seed)
    untrained, rng = body_of(build(model.card)), np.random.default_rng(setting.seed)
    found: dict[tuple[str, str], list[float]] = {}
    cams = [name for name in ONE_PASS if isinstance(resolve_name(METHODS[name].code), Cam)]
    for explained in (model.explain(path, ONE_PASS) for path in paths):
        grids = {
            "head": model.runner.maps(explained.pixels),
            "all layers": [grid[0] for grid in untrained.predict_on_batch(prepare(explained.pixels, model.card)[None])],
        }
        weights = rng.normal(0, model.head.kernel.std(), len(model.head.kernel)).astype(np.float32)
        for name, part in ((name, part) for name in cams for part in grids):
            other = resolve_name(METHODS[name].code).maps(grids[part], weights, model.card.size)[0]
            found.setdefault((name, part), []).append(
                spearmanr(explained.maps[name][::4, ::4].ravel(), other[::4, ::4].ravel())[0]
            )
    yield from (mean(table, name, f"rank correlation, {part} random", values) for (name, part), values in found.items())


def with_and_without_iace(setting: Setting, photos: Photos, steps: int) -> Iterator[Row]:
    table, size = "HFA-Net Table 7", max(budgets.of(setting).hfa_size, LEAST_SIZE)
    photos = budgets.hfa_photos(setting, photos, size)
    paths = list(photos.side("test").shuffled(setting.seed).path[:PAIRED_PHOTOS])
    for name, iace in {"without IACE": False, "with IACE": True}.items():
        model = budgets.hfa_run(setting, photos, **budgets.hfa_switches(iace=iace), size=size)
        curves = all_curves(model.folder(photos), paths, ["gradcam"], setting.seed, steps)
        values, control = (areas_of(curves[one]) for one in ("gradcam", "random"))
        yield from (mean(table, name, column, figures) for column, figures in zip(COLUMNS, values.T, strict=True))
        yield mean(table, name, f"{GAIN} over a random map in insertion less deletion AUC", (values - control) @ NET)
    yield method(
        table,
        f"Grad-CAM, of {size // 32} x {size // 32} cells where the paper's has 8 x 8. Each network was trained from "
        f"scratch as the second was: {model.about}.",
    )


def faithfulness(setting: Setting, given: Photos) -> Iterator[Row]:
    photos = at_size(given, 128, setting.seed).shuffled(setting.seed)
    field = photos[photos.dataset == "plantdoc"] if (photos.dataset == "plantdoc").any() else photos
    jobs = {  # The model, its photos, the methods, and how many photos the quick budget takes.
        "Choosing the default picture, field on validation photos": ("field", field.side("val"), QUICK, 100),
        "HFA-Net Table 7, field": ("field", field.side("test"), list(METHODS), 16),
        "HFA-Net Table 7, hfanet": ("hfanet", photos.side("test"), QUICK, 16),
    }
    figure, steps = Figure((10, 10), layout="constrained"), 10 if setting.small else 20
    for (table, (name, part, methods, few)), pair in zip(jobs.items(), figure.subplots(3, 2), strict=True):
        paths, methods = list(part.path[: few if setting.small else 200]), methods if setting.small else list(METHODS)
        found = setting.once(
            partial(all_curves, name, paths, methods, setting.seed, steps), table, methods, load(name).card.checksums
        )
        scores = {one: areas_of(curves) for one, curves in found.items()}
        for one, values in scores.items():
            yield from (mean(table, one, column, figures) for column, figures in zip(COLUMNS, values.T, strict=True))
            if one != "gradcam":
                yield mean(
                    table,
                    one,
                    "insertion less deletion AUC, over Grad-CAM",
                    (values - scores["gradcam"]) @ NET,
                )
            for axes, curve, kind in zip(pair, np.mean(found[one], 0), ("deleted", "inserted"), strict=True):
                axes.plot(np.linspace(0, 1, steps + 1), curve, "--" if one == "random" else "-", label=one)
                axes.set(xlabel=f"share of pixels {kind}", ylabel="probability")
        pair[0].set_title(table, loc="left", size=10)
        pair[0].legend(fontsize=8)
        yield from (not_run(table, one, "too many passes for this budget") for one in METHODS if one not in methods)
        yield method(
            table,
            f"The predicted class's probability in {steps} steps, against a blurred copy. "
            "Low deletion and high insertion are good.",
        )
    save_figure(figure, Path(f"{setting.stem}-curves.png"))
    yield from with_and_without_iace(setting, given, steps)
    lesions = setting.data / "lesions"
    yield from (
        pointing(setting, lesions)
        if lesions.is_dir()
        else [not_run("Pointing game, field", "all", "DATA has no lesions folder")]
    )
    yield from randomised(setting, list(field.side("val").path[:40]))


def main() -> None:
    run("faithfulness", faithfulness, lambda setting: [setting.unseen("plantvillagedoc", "field", "hfanet")])


if __name__ == "__main__":
    main()
