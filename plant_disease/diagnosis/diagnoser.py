"""A model folder at work: photos in, diagnoses out."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress

import numpy as np
from PIL import Image

from plant_disease.diagnosis import wording
from plant_disease.diagnosis.batching import batchwise
from plant_disease.diagnosis.close_call import close_calls
from plant_disease.diagnosis.folder import BACKBONE, DEFAULT, QUICK, ModelFolder
from plant_disease.diagnosis.observation import Observation, Pass, observations_of, originals
from plant_disease.diagnosis.regions import blemish_of
from plant_disease.diagnosis.result import Candidate, Diagnosis, Failure
from plant_disease.diagnosis.runner import Runner, pooled
from plant_disease.diagnosis.together import join
from plant_disease.diagnosis.verdict import (
    LOW_CONFIDENCE,
    POOR_PHOTO,
    REASONS,
    VERDICTS,
    Judge,
)
from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging.decode import Photo, name_of, read, squash
from plant_disease.imaging.find import photos_under
from plant_disease.labels.crops import crops_of, find_crop
from plant_disease.parallel import ordered_map

Several = Iterable[Photo] | str | os.PathLike[str]  # Photos and folders, or one folder.


class Diagnoser:
    """Safe to share between threads."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT, exact: bool = False) -> None:
        self.folder = ModelFolder(model)
        self.card, self.head = self.folder.card, self.folder.head
        self.judge = Judge(self.card)
        quick = self.folder.read(QUICK) if QUICK in self.card.checksums and not exact else None
        self.runner = Runner(self.folder.read(BACKBONE), self.card, quick)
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
        return self.diagnosis_of([self.observe(photo, name, alone=True)], crop, top)

    def diagnose_many(self, photos: Several, crop: str | None = None, top: int = 3) -> Iterator[Diagnosis | Failure]:
        """On all cores, in order, with flat memory."""
        crop = self.known_crop(crop)
        return batchwise(lambda some: self.diagnoses_of(self.observed(some), crop, top), self.first_passes(photos))

    def diagnose_together(self, photos: Several, crop: str | None = None, top: int = 3) -> Diagnosis:
        """One answer from several photos of one plant."""
        crop = self.known_crop(crop)
        return self.diagnosis_of(list(ordered_map(self.observe, several(photos))), crop, top)

    def known_crop(self, crop: str | None) -> str | None:
        return find_crop(crop, self.crops) if crop else None

    def observe(self, photo: Photo, name: str | None = None, alone: bool = False) -> Observation:
        return self.observed([self.first_pass(photo, name, alone)])[0]

    def observe_many(self, photos: Several) -> Iterator[Observation | Failure]:
        return batchwise(self.observed, self.first_passes(photos))

    def first_pass(self, photo: Photo, name: str | None = None, alone: bool = False) -> Pass:
        image = read(photo, name)
        return self.pass_of(name or name_of(photo), squash(image, self.card.size), image.size, alone)

    def pass_of(
        self, name: str | None, pixels: np.ndarray, shape: tuple[int, int], alone: bool = False, exact: bool = False
    ) -> Pass:
        features = pooled(maps := self.runner.maps(pixels, alone, exact))
        blemish = blemish_of(self.head, self.judge, maps, features)
        return Pass(name, pixels, shape, features, blemish, maps if alone else [])

    def rechecked(self, passes: Sequence[Pass]) -> list[Pass]:
        """With each close call made again, in float."""
        if not self.runner.quick:
            return list(passes)
        features, blemish = np.array([one.features for one in passes]), np.array([one.blemish for one in passes])
        return [
            self.pass_of(one.path, one.pixels, one.shape, alone=bool(one.maps), exact=True) if close else one
            for one, close in zip(passes, close_calls(self.head, self.judge, features, blemish), strict=True)
        ]

    def observed(self, passes: Sequence[Pass]) -> list[Observation]:
        return observations_of(self.rechecked(passes), self.card.iace)

    def first_passes(self, photos: Several) -> Iterator[Pass | Failure]:
        def attempt(photo: Photo) -> Pass | Failure:
            try:
                return self.first_pass(photo)
            except PhotoError as error:
                return Failure(name_of(photo), str(error))

        return ordered_map(attempt, several(photos), ahead=12)

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """Calibrated, for a photo that is already squashed."""
        (seen,) = self.rechecked([self.pass_of(None, pixels, pixels.shape[:2])])
        return np.asarray(self.head.probabilities(self.head.logits(seen.features[None]))[0])

    def evidence(self, observations: Sequence[Observation]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each photo's logits, its novelty, whether it is poor, and its blemish."""
        features = np.array([seen.features for seen in observations])
        poor = self.judge.poor(np.array([seen.quality for seen in observations]).T)
        blemish = np.array([seen.blemish for seen in observations], np.float32)
        return self.head.logits(features), self.head.novelty(features), poor, blemish

    def diagnoses_of(self, observations: Sequence[Observation], crop: str | None, top: int) -> list[Diagnosis]:
        """Each photo's own answer."""
        if top < 1 or not observations:
            raise UserError(f"a diagnosis needs a photo, and top of at least 1; received {len(observations)} and {top}")
        logits, novelty, *doubts = self.evidence(observations)
        probabilities = self.head.probabilities(logits)
        each, novelty = self.judge.within(probabilities, crop), self.judge.strangeness(probabilities, novelty)
        rows = zip(observations, logits, each, *self.judge.rule(each, novelty, *doubts), strict=True)
        return [self.worded(*row, crop, top) for row in rows]

    def diagnosis_of(self, observations: Sequence[Observation], crop: str | None, top: int) -> Diagnosis:
        """The one answer for these photos of one plant, holding each one's own if there are several."""
        alone = self.diagnoses_of(observations, crop, top)
        if len(observations) == 1:
            return alone[0]
        logits, novelty, poor, blemish = self.evidence(observations)
        kept = originals(observations, poor)
        joint = join(self.judge, self.head, logits[kept], novelty[kept], poor[kept], blemish[kept], crop)
        lead = kept[joint.lead]
        found = self.worded(
            observations[lead], logits[lead], joint.probabilities, joint.verdict, joint.reason, crop, top
        )
        named = {
            ("outvoted", wording.OUTVOTED): kept[joint.outvoted],
            ("left_out", wording.LEFT_OUT): kept[joint.left_out],
            ("copy", wording.COPIES): np.setdiff1d(range(len(observations)), kept),
        }
        notes = [
            note.format(", ".join(observations[i].path or f"photo {i + 1}" for i in which))
            for (_, note), which in named.items()
            if len(which)
        ]
        uncounted = {int(i): why for (why, _), which in named.items() for i in which}
        paths = [seen.path for seen in observations]
        return replace(found, caveats=found.caveats + notes, paths=paths, photos=alone, uncounted=uncounted)

    def worded(
        self,
        seen: Observation,
        logits: np.ndarray,
        shown: np.ndarray,
        verdict: int,
        reason: int,
        crop: str | None,
        top: int,
    ) -> Diagnosis:
        """`shown` is the probabilities that the verdict rests on; the observation and its logits are for the advice."""
        crops, order = self.judge.crops, np.argsort(-shown, kind="stable")
        known = self.judge.known[order[0]]
        order = order[crops[order] == crop] if crop and known else order
        flaw = next(compress(self.judge.limits, self.judge.flaws(seen.quality))) if reason == POOR_PHOTO else None
        doubtful, seeming = reason == LOW_CONFIDENCE, crops[logits.argmax()]
        causes = {flaw, REASONS[reason], VERDICTS[verdict]}
        if reason and not flaw and crop and seeming not in ("", crop):
            causes.add("other_crop")
        if doubtful and len(set(crops[order[:3]]) - {""}) > 1:
            causes.add("several_crops")
        return Diagnosis(
            seen.path,
            VERDICTS[verdict],
            [Candidate(self.classes[i], float(shown[i])) for i in order[:top]],
            [
                line.format(seeming.lower())
                for cause, lines in wording.ADVICE.items()
                if cause in causes
                for line in lines
            ],
            list(self.caveats[crops[order[0]]]) if known and not flaw else [],
            [seen.path],
            REASONS[reason],
            flaw,
        )


def several(photos: Several) -> Iterator[Photo]:
    """With each folder's photos in its place."""
    if isinstance(photos, str | os.PathLike) and not os.path.exists(photos):
        raise UserError(f"there is no folder {os.fspath(photos)}")
    one_array = isinstance(photos, np.ndarray) and photos.dtype.kind in "buif" and photos.ndim < 4
    one_file = isinstance(photos, str | os.PathLike) and not os.path.isdir(photos)
    if one_array or one_file or isinstance(photos, bytes | Image.Image | io.IOBase):
        raise UserError("this takes a folder or a list of photos; `diagnose` takes one")
    given = [photos] if isinstance(photos, str | os.PathLike) else photos
    return chain.from_iterable(
        photos_under(one) if isinstance(one, str | os.PathLike) and os.path.isdir(one) else [one] for one in given
    )
