"""Read and diagnose every photo of a field walk, once."""

import os
from collections.abc import Sequence

import numpy as np

from plant_disease.datasets.duplicates import copy_sets
from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.observation import Observation
from plant_disease.errors import PhotoError
from plant_disease.imaging.decode import read
from plant_disease.parallel import ordered_map
from plant_disease.progress import log, track
from plant_disease.survey.leaf import leaves_of
from plant_disease.survey.looks import fingerprint_of
from plant_disease.survey.result import Survey
from plant_disease.survey.shot import Shot
from plant_disease.survey.walk import find_shots


def survey(model: Diagnoser, sources: Sequence[str | os.PathLike[str]], crop: str | None) -> Survey:
    crop, shots = model.known_crop(crop), find_shots(sources)

    def look(shot: Shot) -> tuple[Shot, Observation, np.ndarray] | str:
        try:
            image = read(shot.path)
        except PhotoError as error:
            return str(error)
        return shot.with_exif(), model.observe(image, shot.path), fingerprint_of(image)

    rows, unreadable = [], []
    for shot, found in zip(shots, track(ordered_map(look, shots), "Surveying", len(shots)), strict=True):
        if isinstance(found, str):
            log.warning(found)
            unreadable.append((shot, found))
        else:
            rows.append((found[0], model.diagnosis_of([found[1]], crop, 1), found[1].features, found[2]))
    if not rows:
        raise PhotoError("none of the photos could be read")
    placed, diagnoses, features, prints = zip(*rows, strict=True)
    leaves = leaves_of(model, crop, placed, diagnoses, np.array(features), copy_sets(np.array(prints)).tolist())
    return Survey(model, crop, leaves, unreadable)
