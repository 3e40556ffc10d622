"""`evaluate`: a model on labelled photos."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from plant_disease.datasets.photos import Photos, mapped
from plant_disease.datasets.reading import read_each_image, readable
from plant_disease.datasets.record import seen_splits
from plant_disease.datasets.sides import SPLITS, split_name
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.folder import SPLITS as RECORD
from plant_disease.errors import PhotoError, UserError
from plant_disease.evaluation.faithfulness import score_maps
from plant_disease.evaluation.metrics import per_class
from plant_disease.evaluation.result import Answers, Evaluation
from plant_disease.evaluation.scores import scores
from plant_disease.explain import ONE_PASS
from plant_disease.explain.methods import explain
from plant_disease.imaging.decode import squash
from plant_disease.imaging.lighting import LEVELS, Change
from plant_disease.labels.label import Label
from plant_disease.labels.names import match
from plant_disease.progress import log, track

FAITHFULNESS_PHOTOS = 30
OWN_CROP = "label"  # In place of a crop's name: each photo's own.


class Evidence(NamedTuple):
    """Of one photo, a row for each change made to it."""

    probabilities: np.ndarray
    novelty: np.ndarray
    poor: np.ndarray
    blemish: np.ndarray


def choose_split(model: Diagnoser, photos: Photos, asked: str | None) -> tuple[Photos, str]:
    """By default the test photos, else the validation photos, else all.

    Photos of the model's own run keep the side that they had then, so none that it trained on is scored by accident.
    """
    name = split_name(asked or "")
    if name not in ("", "all", *SPLITS):
        raise UserError(f"the split must be train, val, test or all; received {asked!r}")
    if name == "all":
        return photos, name
    seen = seen_splits(photos, model.folder.path / RECORD)
    if known := (seen != "").sum():
        log.info(f"{known:,} of these photos were in the model's own run, and keep their split from it.")
        photos = photos.changed(split=np.where(seen != "", seen, photos.split))
    if not (name := name or next((side for side in ("test", "val") if side in photos.split), "")):
        if (trained := seen == "train").all():
            raise UserError("the model was trained on all of these photos; --split all scores them even so")
        if trained.any():
            log.warning(f"Left out {trained.sum():,} photos that the model was trained on.")
        return photos[~trained], "all"
    if name not in photos.split:
        raise UserError(f"the data has no {name} photos; --split all scores every photo")
    if unsplit := photos.side(""):
        log.warning(
            f"Left out {len(unsplit):,} photos of {', '.join(unsplit.datasets)} that are in no split; "
            "give them alone to score them."
        )
    return photos.side(name), name


def matched(photos: Photos, classes: list[str]) -> tuple[Photos, dict[str, int]]:
    """The photos of classes that the model has, under its names for them; and counts of the others."""
    names = mapped(photos.label, lambda label: match(label, classes) or "")
    unknown = dict(Counter(photos.label[names == ""]).most_common())
    if not names.any():
        raise UserError(
            f"the model has none of these classes: {', '.join(f'{k} ({n:,} photos)' for k, n in unknown.items())}"
        )
    return photos.changed(label=names)[names != ""], unknown


def of_crop(photos: Photos, crop: str) -> Photos:
    """A crop is named only of its own leaves, and of what is no crop's."""
    own = mapped(photos.label, lambda label: Label.of(label).crop in (crop, None)).astype(bool)
    if not own.any():
        raise UserError(f"none of these photos is labelled as {crop}")
    if not own.all():
        log.info(f"Left out {(~own).sum():,} photos of other crops than {crop}.")
    return photos[own]


def answers(model: Diagnoser, photos: Photos, changes: Mapping[str, Change]) -> list[Evidence | PhotoError]:
    def one(pixels: np.ndarray, shape: tuple[int, int]) -> Evidence:
        seen = model.observed([model.pass_of(None, change(pixels), shape) for change in changes.values()])
        logits, *doubts = model.evidence(seen)
        return Evidence(model.head.probabilities(logits), *doubts)

    size = model.card.size
    return list(read_each_image(list(photos.path), lambda image: one(squash(image, size), image.size), "Scoring"))


def map_scores(model: Diagnoser, photos: Photos) -> dict[str, dict[str, float]]:
    paths = photos.shuffled(0).path[:FAITHFULNESS_PHOTOS]
    areas = [score_maps(model, explain(model, path, ONE_PASS), 0) for path in track(paths, "Maps", len(paths))]
    return {name: pd.DataFrame([one[name] for one in areas]).mean().to_dict() for name in areas[0]}


def evaluate(
    model: Diagnoser,
    photos: Photos,
    split: str | None = None,
    crop: str | None = None,
    lighting: bool = False,
    faithfulness: bool = False,
) -> Evaluation:
    crop = crop if crop == OWN_CROP else model.known_crop(crop)
    photos, side = choose_split(model, photos, split)
    photos, unknown = matched(photos, model.classes)
    photos = of_crop(photos, crop) if crop and crop != OWN_CROP else photos
    changes: dict[str, Change] = LEVELS if lighting else {"original": np.asarray}
    results = answers(model, photos, changes)
    photos, found = readable(photos, results)
    named = [Label.of(label).crop if crop == OWN_CROP else crop for label in photos.label]
    under_each = np.array([model.judge.within(one.probabilities, own) for one, own in zip(found, named, strict=True)])
    plain, labels = list(changes).index("original"), photos.class_numbers(model.classes)
    probabilities, right = under_each[:, plain], under_each.argmax(2) == labels[:, None]
    doubts = [np.array(rows)[:, plain] for rows in zip(*(one[1:] for one in found), strict=True)]
    classes = per_class(probabilities, labels)
    result = Evaluation(
        **vars(scores(probabilities, model.judge.verdicts(probabilities, *doubts), labels)),
        split=side,
        crop=crop,
        macro_auc=float(np.mean([row.auc for row in classes.values() if row.auc is not None])),
        classes={model.classes[number]: row for number, row in classes.items()},
        datasets={name: float(right[rows, plain].mean()) for name, rows in sorted(photos.rows_by("dataset").items())},
        unknown_classes=unknown,
        unreadable=[str(one) for one in results if isinstance(one, PhotoError)],
        answers=Answers(model.folder.path.name, model.classes, photos, labels, probabilities),
    )
    if lighting:
        levels = dict(zip(changes, right.mean(0).tolist(), strict=True))
        result = replace(result, lighting=levels | {"overall": float(right.mean())})
    return replace(result, faithfulness=map_scores(model, photos)) if faithfulness else result
