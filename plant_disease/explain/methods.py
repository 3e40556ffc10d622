"""Diagnose a photo and run the chosen methods on it."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from PIL import Image

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.observation import Observation, observations_of
from plant_disease.diagnosis.result import Diagnosis
from plant_disease.errors import UserError
from plant_disease.explain import DEFAULT_METHOD, LIME_SAMPLES, METHODS
from plant_disease.explain.cams import Question
from plant_disease.explain.explanation import Explanation
from plant_disease.explain.figure import fitted
from plant_disease.imaging.decode import Photo, name_of, read
from plant_disease.labels.label import display
from plant_disease.labels.names import key, match

MAX_SAMPLES = 100_000


class Viewed(NamedTuple):
    """A photo after one pass of the network."""

    shown: Image.Image
    pixels: np.ndarray
    grids: list[np.ndarray]
    observation: Observation


def viewed(model: Diagnoser, photo: Photo, name: str | None = None) -> Viewed:
    image = read(photo, name)
    (done,) = model.rechecked([model.first_pass(image, name or name_of(photo), alone=True)])
    return Viewed(fitted(image), done.pixels, done.maps, *observations_of([done], model.card.iace))


def parse_methods(method: str | Sequence[str]) -> list[str]:
    given = method.split(",") if isinstance(method, str) else method
    methods = list(dict.fromkeys(name.strip().lower().replace("grad-cam", "gradcam") for name in given))
    if not methods or set(methods) - set(METHODS):
        raise UserError(f"a method must be one of {', '.join(METHODS)}; received {','.join(given)!r}")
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
    passed = viewed(model, photo, name)
    diagnosis = model.diagnosis_of([passed.observation], crop, 3)
    number = card.classes.index(diagnosis.label) if chosen is None else chosen
    asked = Question(model, passed.pixels, passed.grids, number, seed, samples)
    endings = ["", *(f"_{path}" for path in card.network_paths if paths and len(card.network_paths) > 1)]
    maps = {
        one + ending: values
        for one in dict.fromkeys([*methods, *filter(None, (METHODS[one].basis for one in methods))])
        for ending, values in zip(endings, resolve_name(METHODS[one].code)(asked), strict=False)
    }
    undrawn = [name for name in maps if name.partition("_")[0] not in methods]
    return Explanation(diagnosis, card.classes[number], maps, passed.shown, passed.pixels, undrawn=undrawn)


def default_map(model: Diagnoser, pixels: np.ndarray, grids: list[np.ndarray], label: str) -> np.ndarray:
    asked = Question(model, pixels, grids, model.classes.index(label), 0, 0)
    return np.asarray(resolve_name(METHODS[DEFAULT_METHOD].code)(asked)[0])


def explain_together(
    model: Diagnoser, photos: Sequence[Viewed], crop: str | None
) -> tuple[Diagnosis, list[Explanation]]:
    """One answer for photos of one plant, and each photo's default map of its class."""
    found = model.diagnosis_of([one.observation for one in photos], model.known_crop(crop), 3)
    return found, [
        Explanation(
            own,
            found.label,
            {DEFAULT_METHOD: default_map(model, one.pixels, one.grids, found.label)},
            one.shown,
            one.pixels,
        )
        for one, own in zip(photos, found.photos or [found], strict=True)
    ]
