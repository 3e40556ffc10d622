"""Diagnose a photo and run the chosen methods on it."""

from collections.abc import Sequence

import numpy as np

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.look import Look
from plant_disease.diagnosis.runner import pooled
from plant_disease.errors import UserError
from plant_disease.explain import LIME_SAMPLES, TITLES
from plant_disease.explain.cams import cams
from plant_disease.explain.explanation import Explanation
from plant_disease.explain.figure import fitted
from plant_disease.explain.perturb import lime_maps, occlusion_map
from plant_disease.imaging.decode import Photo, name_of, read, squash
from plant_disease.labels.names import display, key, match

MAX_SAMPLES = 100_000


def parse_methods(method: str | Sequence[str]) -> list[str]:
    given = method.split(",") if isinstance(method, str) else method
    methods = list(dict.fromkeys(name.strip().lower().replace("grad-cam", "gradcam") for name in given))
    if not methods or set(methods) - set(TITLES):
        raise UserError(f"a method must be one of {', '.join(TITLES)}; received {','.join(given)!r}")
    return methods


def find_class(name: str, classes: list[str], crop: str | None) -> int:
    """A class by its label, as it is shown, or by its condition when the crop is named."""
    shown = [label for label in classes if key(display(label)) in (key(name), key(f"{crop} {name}"))]
    if label := match(name, classes) or (shown[0] if len(shown) == 1 else None):
        return classes.index(label)
    raise UserError(f"this model has no class {name!r}; it has {'; '.join(map(display, classes))}")


def explain(
    model: Diagnoser,
    photo: Photo,
    method: str | Sequence[str],
    label: str | None = None,
    crop: str | None = None,
    paths: bool = False,
    seed: int = 0,
    samples: int = LIME_SAMPLES,
    name: str | None = None,
) -> Explanation:
    methods, crop, card = parse_methods(method), model.known_crop(crop), model.card
    chosen = find_class(label, card.classes, crop) if label else None
    if not 10 <= samples <= MAX_SAMPLES or seed < 0:
        raise UserError(
            f"samples must lie in 10 to {MAX_SAMPLES:,} and the seed be 0 or more; received {samples} and {seed}"
        )
    image = read(photo, name)
    pixels = squash(image, card.size)
    grids = model.runner.maps(pixels, alone=True)
    look = Look.of(name or name_of(photo), pixels, pooled(grids), image.size, card.iace)
    diagnosis = model.conclude([look], crop, 3)
    index = card.classes.index(diagnosis.label) if chosen is None else chosen
    weights = model.head.kernel[:, index]

    def run(one: str) -> list[np.ndarray]:
        if one == "lime":
            return lime_maps(model, pixels, index, seed, samples)
        if one == "occlusion":
            return [occlusion_map(model, pixels, index)]
        if one == "gradcam-turned":
            # Stride-2 layers pad one side, which shifts a map by half a cell; on the turned photo the shift reverses.
            turned = cams("gradcam", model.runner.maps(pixels[::-1, ::-1].copy(), alone=True), weights, card.size)
            return [(a + b[::-1, ::-1]) / 2 for a, b in zip(run("gradcam"), turned, strict=True)]
        return cams(one, grids, weights, card.size)

    endings = ["", *(f"_{path}" for path in card.paths if paths and len(card.paths) > 1)]
    maps = {one + ending: values for one in methods for ending, values in zip(endings, run(one), strict=False)}
    return Explanation(diagnosis, card.classes[index], maps, fitted(image), pixels)
