"""Does the shipped `field` model admit doubt? Its verdicts on field photos, non-leaves, an unknown crop and
spoiled photos.

    make doubt

Cost: about two minutes on two cores; it trains nothing, so all budgets are the same.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from experiments.common.results import Row, method, share
from experiments.common.setting import Setting, run
from plant_disease import load
from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.observation import Observation
from plant_disease.diagnosis.verdict import DIAGNOSED, VERDICTS
from plant_disease.evaluation.metrics import calibration_error
from plant_disease.imaging.decode import read
from plant_disease.labels.label import Label

TABLE = "Verdicts of field on test photos"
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


def spoiled(model: Diagnoser, photos: Photos) -> Iterator[Row]:
    images = [read(path).resize((224, 224)) for path in photos.path]
    for name, spoil in SPOILS.items():
        looks = [look for look in model.observe_many(map(spoil, images)) if isinstance(look, Observation)]
        found = [model.diagnosis_of([look], None, 1) for look in looks]
        right = photos.label == [one.label for one in found]
        features = np.array([look.features for look in looks])
        unchecked = model.judge.verdicts(
            model.head.probabilities(model.head.logits(features)), model.head.novelty(features)
        )
        yield share(SPOILED_TABLE, name, "poor photo", [one.reason == "poor_photo" for one in found])
        yield share(SPOILED_TABLE, name, "top-1", right)
        for ending, diagnosed in {
            "": np.array([one.verdict == "diagnosed" for one in found]),
            " without the check": unchecked == DIAGNOSED,
        }.items():
            yield share(SPOILED_TABLE, name, f"rightly diagnosed{ending}", diagnosed & right)
            yield share(SPOILED_TABLE, name, f"wrongly diagnosed{ending}", diagnosed & ~right)
    yield method(SPOILED_TABLE, "Spoiled at 224 px; a long photo is one repeated. The limits were set on validation.")


def doubt(setting: Setting, photos: Photos, sugarcane: Photos) -> Iterator[Row]:
    model = load()
    test = photos.side("test")
    parts = {name: test[test.dataset == name] for name in test.datasets} | {
        "sugarcane (all; an unknown crop)": sugarcane
    }
    for name, part in parts.items():
        seen = [
            (look, label)
            for look, label in zip(model.observe_many(part.path), part.label, strict=True)
            if isinstance(look, Observation)
        ]
        namings: dict[str, list[str | None]] = {name: [None] * len(seen)}
        if name == "plantdoc":
            namings["plantdoc, crop named"] = [Label.of(label).crop for _, label in seen]
        if name == "nonleaf":
            namings["nonleaf, tomato named"] = ["Tomato"] * len(seen)
        for row, crops in namings.items():
            found = [model.diagnosis_of([look], crop, 1) for (look, _), crop in zip(seen, crops, strict=True)]
            verdicts = np.array([one.verdict for one in found])
            right = np.array([one.label == label for one, (_, label) in zip(found, seen, strict=True)])
            yield from (share(TABLE, row, verdict.replace("_", " "), verdicts == verdict) for verdict in VERDICTS)
            if name.startswith("plant"):
                yield share(TABLE, row, "top-1", right)
                yield share(TABLE, row, "right among diagnosed", right[verdicts == "diagnosed"])._replace(photos=None)
                yield Row(
                    TABLE,
                    row,
                    "calibration error (0 to 1)",
                    calibration_error(np.array([one.confidence for one in found]), right),
                )
    yield method(TABLE, "Through the same code as `predict`. Calibration error is over ten equal bins of confidence.")
    if "plantdoc" in parts:
        yield from spoiled(model, parts["plantdoc"])


def main() -> None:
    run("doubt", doubt, lambda setting: [setting.unseen("all", "field"), setting.photos("sugarcane")])


if __name__ == "__main__":
    main()
