"""Is the shipped `field` right or silent? Its verdicts on test photos, other sources, and what it cannot know.

    make doubt [A=more-field-photos] [B=another-model]

Cost: about a minute on two cores; it trains nothing, so all budgets are the same.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from experiments.common.aside import ELSEWHERE, UNKNOWN_CROP, UNKNOWN_DISEASE, set_aside, unused
from experiments.common.observing import diagnosed, observe_all
from experiments.common.results import Row, method, share
from experiments.common.setting import Setting, run
from plant_disease import Model, load
from plant_disease.datasets.photos import FIELD, LAB, OTHER, Photos, among, mapped
from plant_disease.diagnosis.observation import Observation
from plant_disease.diagnosis.verdict import DIAGNOSED
from plant_disease.evaluation.metrics import calibration_error
from plant_disease.imaging.decode import read, squash
from plant_disease.labels.label import Label

TABLE = "Verdicts of field on test photos"
HEALTHY_TABLE, UNKNOWN_TABLE = "Healthy and sick, with no crop named", "What should get no diagnosis"
BRANCHES = 200
SPOILED_TABLE = "Spoiled PlantDoc test photos"


def repeated(photo: Image.Image, times: int) -> Image.Image:
    return Image.fromarray(np.tile(np.asarray(photo), (1, times, 1)))


SPOILS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "unchanged": lambda photo: photo,
    "30% of the light": lambda photo: ImageEnhance.Brightness(photo).enhance(0.3),
    "8% of the light": lambda photo: ImageEnhance.Brightness(photo).enhance(0.08),
    "25% of the colour": lambda photo: ImageEnhance.Color(photo).enhance(0.25),
    "grey": lambda photo: photo.convert("L"),
    "blur of 1 px": lambda photo: photo.filter(ImageFilter.GaussianBlur(1)),
    "blur of 3 px": lambda photo: photo.filter(ImageFilter.GaussianBlur(3)),
    "112 px": lambda photo: photo.resize((112, 112)),
    "32 px": lambda photo: photo.resize((32, 32)),
    "2 to 1": partial(repeated, times=2),
    "4 to 1": partial(repeated, times=4),
}


def spoiled(model: Model, photos: Photos) -> Iterator[Row]:
    images = [read(path).resize((224, 224)) for path in photos.path]
    for name, spoil in SPOILS.items():
        observations = observe_all(model, map(spoil, images))
        found = [model.diagnosis_of([observation], None, 1) for observation in observations]
        right = photos.label == [one.label for one in found]
        features = np.array([observation.features for observation in observations])
        unchecked = model.judge.verdicts(
            model.head.probabilities(model.head.logits(features)),
            model.head.novelty(features),
            blemish=np.array([observation.blemish for observation in observations]),
        )
        yield share(SPOILED_TABLE, name, "poor photo", [one.reason == "poor_photo" for one in found])
        yield share(SPOILED_TABLE, name, "top-1", right)
        for ending, given in {
            "": np.array([one.verdict == "diagnosed" for one in found]),
            " without the check": unchecked == DIAGNOSED,
        }.items():
            yield share(SPOILED_TABLE, name, f"rightly diagnosed{ending}", given & right)
            yield share(SPOILED_TABLE, name, f"wrongly diagnosed{ending}", given & ~right)
    yield method(SPOILED_TABLE, "Spoiled at 224 px; a long photo is one repeated. The limits were set on validation.")


def known_rows(model: Model, name: str, photos: Photos, observations: list[Observation]) -> Iterator[Row]:
    healthy, sick = np.transpose([(label.healthy, label.sick) for label in map(Label.of, photos.label)])
    for ending, crops in {"": None, ", crop named": mapped(photos.label, lambda one: Label.of(one).crop)}.items():
        best, confidence, given = diagnosed(model, observations, crops)
        right, row = best == photos.label, name + ending
        yield share(TABLE, row, "top-1", right)
        yield share(TABLE, row, "diagnosed", given)
        yield share(TABLE, row, "right of those", right[given])._replace(photos=None)
        yield Row(TABLE, row, "calibration error (0 to 1)", calibration_error(confidence, right))
        if not ending and healthy.any() and sick.any():
            yield share(HEALTHY_TABLE, name, "healthy photos diagnosed", given[healthy])
            yield share(HEALTHY_TABLE, name, "sick photos diagnosed", given[sick])
            yield share(HEALTHY_TABLE, name, "sick photos diagnosed healthy", (given & is_healthy(best))[sick])


def is_healthy(labels: np.ndarray) -> np.ndarray:
    return mapped(labels, lambda label: Label.of(label).healthy).astype(bool)


def unknown_rows(model: Model, name: str, observations: list[Observation], crops: Any = None) -> Iterator[Row]:
    best, _, given = diagnosed(model, observations, crops)
    yield share(UNKNOWN_TABLE, name, "diagnosed", given)
    yield share(UNKNOWN_TABLE, name, "diagnosed healthy", given & is_healthy(best))


def branches(photos: Photos, seed: int) -> Iterator[Image.Image]:
    """Sick leaves, each as one tile among eight healthy leaves of its crop and source."""
    rng, healthy = np.random.default_rng(seed), is_healthy(photos.label)
    kinds = photos.dataset + mapped(photos.label, lambda label: Label.of(label).crop or "")
    sick = mapped(photos.label, lambda label: Label.of(label).sick).astype(bool) & among(kinds, kinds[healthy])
    for number in rng.permutation(np.flatnonzero(sick))[:BRANCHES]:
        tiles = rng.permutation([number, *rng.choice(np.flatnonzero(healthy & (kinds == kinds[number])), 8)])
        pixels = np.array([squash(read(path), 224) for path in photos.path[tiles]])
        yield Image.fromarray(pixels.reshape(3, 3, 224, 224, 3).swapaxes(1, 2).reshape(672, 672, 3))


def doubt(setting: Setting, test: Photos, elsewhere: Photos, crops: Photos, diseases: Photos) -> Iterator[Row]:
    model = load(setting.b or "field")

    test = test.of_classes(model.classes)
    field, plantdoc = test.setting == FIELD, test.dataset == "plantdoc"
    known = {
        "PlantDoc": test[plantdoc],
        "the other field sources": test[field & ~plantdoc],
        "lab": test[test.setting == LAB],
    }
    known |= {"sources never trained on": elsewhere, "their unused half": elsewhere[unused(elsewhere)]}
    for name, part in known.items():
        if part := part.of_classes(model.classes):
            yield from known_rows(model, name, part, observe_all(model, part.path))
    for name, part in {"unknown crops": crops, "unknown diseases": diseases}.items():
        if observations := observe_all(model, part.path):
            yield from unknown_rows(model, name, observations)
            if rest := list(compress(observations, unused(part))):
                yield from unknown_rows(model, f"{name}, the unused half", rest)
            if part is diseases:
                yield from unknown_rows(
                    model, f"{name}, crop named", observations, mapped(part.label, lambda one: Label.of(one).crop)
                )
    if observations := observe_all(model, test.path[test.setting == OTHER]):
        yield from unknown_rows(model, "non-leaves", observations)
        yield from unknown_rows(model, "non-leaves, tomato named", observations, "Tomato")
    if observations := observe_all(model, branches(test[field], setting.seed)):
        best, _, given = diagnosed(model, observations, None)
        yield share(
            HEALTHY_TABLE, "one sick leaf among nine", "sick photos diagnosed healthy", given & is_healthy(best)
        )
    yield method(
        TABLE,
        "Through the same code as `predict`. Calibration error is over ten equal bins of confidence. Half of the "
        "photos that are never trained on were looked at when the recipe and the limits were chosen; the other half is "
        "unused. A known source's test photos flatter, as they share its camera and at times its plants.",
    )
    if plantdoc.any():
        yield from spoiled(model, test[plantdoc])


def main() -> None:
    def photos(setting: Setting) -> list[Photos]:
        test = Photos.join(setting.unseen(name, "field").side("test") for name in ("all", setting.a) if name)
        return [test, *(set_aside(setting, split) for split in (ELSEWHERE, UNKNOWN_CROP, UNKNOWN_DISEASE))]

    run("doubt", doubt, photos)


if __name__ == "__main__":
    main()
