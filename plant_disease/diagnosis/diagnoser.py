"""A model folder at work: photos in, diagnoses out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from plant_disease.diagnosis import wording
from plant_disease.diagnosis.folder import BACKBONE, DEFAULT, ModelFolder
from plant_disease.diagnosis.look import Look, originals
from plant_disease.diagnosis.result import Candidate, Diagnosis, Failure
from plant_disease.diagnosis.runner import Runner
from plant_disease.diagnosis.together import join
from plant_disease.diagnosis.verdict import (
    LOW_CONFIDENCE,
    NOT_A_LEAF,
    PHOTOS_DISAGREE,
    POOR_PHOTO,
    REASONS,
    UNKNOWN_PLANT,
    VERDICTS,
    Judge,
)
from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging.decode import Photo, name_of, read, squash
from plant_disease.labels.crops import crops_of, find_crop
from plant_disease.parallel import ordered_map


class Diagnoser:
    """Safe to share between threads."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT) -> None:
        self.folder = ModelFolder(model)
        self.card, self.head = self.folder.card, self.folder.head
        self.runner = Runner(self.folder.read(BACKBONE), self.card)
        self.judge = Judge(self.card)
        self.caveats = wording.caveats_by_crop(self.card)

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    @cached_property
    def crops(self) -> list[str]:
        return crops_of(self.classes)

    def diagnose(self, photo: Photo, crop: str | None = None, top: int = 3, name: str | None = None) -> Diagnosis:
        """`photo` is a path, bytes, a PIL image or an RGB array. Raises PhotoError if it cannot be read."""
        crop = self.known_crop(crop)
        return self.conclude([self.look(photo, name, alone=True)], crop, top)

    def diagnose_many(
        self, photos: Iterable[Photo], crop: str | None = None, top: int = 3
    ) -> Iterator[Diagnosis | Failure]:
        """On all cores, in order, with flat memory."""
        crop = self.known_crop(crop)
        return (seen if isinstance(seen, Failure) else self.conclude([seen], crop, top) for seen in self.looks(photos))

    def diagnose_together(self, photos: Iterable[Photo], crop: str | None = None, top: int = 3) -> Diagnosis:
        """One answer from several photos of one plant."""
        crop = self.known_crop(crop)
        return self.conclude(list(ordered_map(self.look, several(photos))), crop, top)

    def known_crop(self, crop: str | None) -> str | None:
        return find_crop(crop, self.crops) if crop else None

    def look(self, photo: Photo, name: str | None = None, alone: bool = False) -> Look:
        image = read(photo, name)
        pixels = squash(image, self.card.size)
        return Look.of(name or name_of(photo), pixels, self.runner.features(pixels, alone), image.size, self.card.iace)

    def looks(self, photos: Iterable[Photo]) -> Iterator[Look | Failure]:
        def one(photo: Photo) -> Look | Failure:
            try:
                return self.look(photo)
            except PhotoError as error:
                return Failure(name_of(photo), str(error))

        return ordered_map(one, several(photos))

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """Calibrated, for a photo that is already squashed."""
        return np.asarray(self.head.probabilities(self.head.logits(self.runner.features(pixels)[None]))[0])

    def conclude(self, looks: Sequence[Look], crop: str | None, top: int) -> Diagnosis:
        """The one answer for these photos of one plant, holding each one's own if there are several."""
        if top < 1 or not looks:
            raise UserError(f"a diagnosis needs a photo, and top of at least 1; received {len(looks)} and {top}")
        features = np.array([look.features for look in looks])
        logits, novelty = self.head.logits(features), self.head.novelty(features)
        poor = self.judge.poor(np.array([look.quality for look in looks]).T)
        each = self.judge.within(self.head.probabilities(logits), crop)
        rows = zip(looks, logits, each, *self.judge.rule(each, novelty, poor), strict=True)
        alone = [self.worded(*row, crop, top) for row in rows]
        if len(looks) == 1:
            return alone[0]
        kept = originals(looks, poor)
        joint = join(self.judge, self.head, logits[kept], novelty[kept], poor[kept], crop)
        lead = kept[joint.lead]
        found = self.worded(looks[lead], logits[lead], joint.probabilities, joint.verdict, joint.reason, crop, top)
        named = {
            wording.OUTVOTED: kept[joint.outvoted],
            wording.LEFT_OUT: kept[joint.left_out],
            wording.COPIES: np.setdiff1d(range(len(looks)), kept),
        }
        notes = [
            note.format(", ".join(looks[i].path or f"photo {i + 1}" for i in which))
            for note, which in named.items()
            if len(which)
        ]
        return replace(found, caveats=found.caveats + notes, paths=[look.path for look in looks], photos=alone)

    def worded(
        self, look: Look, logits: np.ndarray, shown: np.ndarray, verdict: int, reason: int, crop: str | None, top: int
    ) -> Diagnosis:
        """`shown` is the probabilities that the verdict rests on; the look and its logits are for the advice."""
        crops, order = self.judge.crops, np.argsort(-shown, kind="stable")
        known = self.judge.known[order[0]]
        order = order[crops[order] == crop] if crop and known else order
        flaw = next(compress(self.judge.limits, self.judge.flaws(look.quality))) if reason == POOR_PHOTO else None
        doubtful, seeming = reason == LOW_CONFIDENCE, crops[logits.argmax()]
        wishes = {
            wording.RETAKE.get(flaw or "", ""): flaw,
            wording.ONE_PLANT: reason == PHOTOS_DISAGREE,
            wording.UNFAMILIAR: reason == UNKNOWN_PLANT,
            wording.CHECK_THE_CROP.format(seeming.lower()): reason and not flaw and crop and seeming not in ("", crop),
            wording.NAME_THE_CROP: doubtful and len(set(crops[order[:3]]) - {""}) > 1,
            wording.MOVE_CLOSER: doubtful or verdict == NOT_A_LEAF,
            wording.MORE_LEAVES: doubtful,
        }
        return Diagnosis(
            look.path,
            VERDICTS[verdict],
            [Candidate(self.classes[i], float(shown[i])) for i in order[:top]],
            [advice for advice, wanted in wishes.items() if wanted],
            list(self.caveats[crops[order[0]]]) if known and not flaw else [],
            [look.path],
            REASONS[reason],
            flaw,
        )


def several(photos: Iterable[Photo]) -> Iterable[Photo]:
    if isinstance(photos, str | bytes | os.PathLike):
        raise UserError("this takes a list of photos; `diagnose` takes one")
    return photos
