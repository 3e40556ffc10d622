"""Read and diagnose every photo of a field walk, once."""

import os
from collections.abc import Sequence

import numpy as np

from plant_disease.datasets.duplicates import copy_sets
from plant_disease.diagnosis.batching import batchwise
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.observation import Pass
from plant_disease.diagnosis.result import Diagnosis, Failure
from plant_disease.errors import PhotoError
from plant_disease.imaging.decode import read
from plant_disease.parallel import ordered_map
from plant_disease.progress import log, track
from plant_disease.survey.leaf import leaves_of
from plant_disease.survey.outlines import fingerprint_of
from plant_disease.survey.result import Survey
from plant_disease.survey.shot import Shot
from plant_disease.survey.walk import find_shots


def survey(model: Diagnoser, sources: Sequence[str | os.PathLike[str]], crop: str | None) -> Survey:
    crop, shots = model.known_crop(crop), find_shots(sources)

    def passed(shot: Shot) -> tuple[Shot, Pass, np.ndarray] | Failure:
        try:
            image = read(shot.path)
        except PhotoError as error:
            return Failure(shot.path, str(error))
        return shot.with_exif(), model.first_pass(image, shot.path), fingerprint_of(image)

    def judged(batch: list[tuple[Shot, Pass, np.ndarray]]) -> list[tuple[Shot, Diagnosis, np.ndarray, np.ndarray]]:
        placed, passes, prints = zip(*batch, strict=True)
        seen = model.observed(passes)
        return list(zip(placed, model.diagnoses_of(seen, crop, 1), (one.features for one in seen), prints, strict=True))

    rows, unreadable = [], []
    answers = track(batchwise(judged, ordered_map(passed, shots)), "Surveying", len(shots))
    for shot, found in zip(shots, answers, strict=True):
        if isinstance(found, Failure):
            log.warning(found.error)
            unreadable.append((shot, found.error))
        else:
            rows.append(found)
    if not rows:
        raise PhotoError("none of the photos could be read")
    placed, diagnoses, features, prints = zip(*rows, strict=True)
    leaves = leaves_of(model, crop, placed, diagnoses, np.array(features), copy_sets(np.array(prints)).tolist())
    return Survey(model, crop, leaves, unreadable)
