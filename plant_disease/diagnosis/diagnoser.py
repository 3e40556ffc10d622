"""A model folder at work: photos in, diagnoses out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plant_disease.diagnosis import wording
from plant_disease.diagnosis.folder import BACKBONE, DEFAULT, ModelFolder
from plant_disease.diagnosis.result import Candidate, Diagnosis, Failure
from plant_disease.diagnosis.runner import Runner
from plant_disease.diagnosis.verdict import DIAGNOSED, NOT_A_LEAF, UNSURE, VERDICTS, Judge
from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging.decode import Photo, name_of, read, squash
from plant_disease.labels.crops import crops_of, find_crop
from plant_disease.parallel import ordered_map

DARK = 60  # A mean pixel value under this is poor light.


@dataclass(frozen=True)
class Look:
    """What the network made of one photo."""

    path: str | None
    features: np.ndarray
    dark: bool

    @classmethod
    def of(cls, path: str | None, pixels: np.ndarray, features: np.ndarray) -> "Look":
        return cls(path, features, bool(pixels[::8, ::8].mean() < DARK))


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
        pixels = squash(read(photo, name), self.card.size)
        return Look.of(name or name_of(photo), pixels, self.runner.features(pixels, alone))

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

    def limited(self, logits: np.ndarray, crop: str | None) -> np.ndarray:
        probabilities: np.ndarray = self.head.probabilities(logits)
        return self.judge.within(probabilities, crop) if crop else probabilities

    def telling(self, logits: np.ndarray, novelty: np.ndarray, crop: str | None) -> np.ndarray:
        """Which of a plant's photos count: familiar leaves, and not the healthy ones once another is diagnosed sick."""
        each = self.limited(logits, crop)
        best, diagnosed = each.argmax(1), self.judge.verdicts(each, novelty) == DIAGNOSED
        usable = self.judge.leaf[best] & (novelty <= self.judge.max_novelty)
        healthy, crops = self.judge.healthy[best], self.judge.crops[best]
        usable &= ~(healthy & np.isin(crops, crops[diagnosed & ~healthy]))
        return np.asarray(usable | ~usable.any())

    def conclude(self, looks: Sequence[Look], crop: str | None, top: int) -> Diagnosis:
        """Several looks are averaged, not multiplied: photos of one plant share their errors."""
        if top < 1 or not looks:
            raise UserError(f"a diagnosis needs a photo, and top of at least 1; received {len(looks)} and {top}")
        features = np.array([look.features for look in looks])
        logits, novelty = self.head.logits(features), self.head.novelty(features)
        used = self.telling(logits, novelty, crop) if len(looks) > 1 else np.ones(1, bool)
        logits, novelty = logits[used].mean(0, keepdims=True), novelty[used].min(keepdims=True)
        probabilities = self.limited(logits, crop)
        verdict = int(self.judge.verdicts(probabilities, novelty)[0])
        order = np.argsort(-probabilities[0], kind="stable")
        order = order[self.judge.crops[order] == crop] if crop and verdict != NOT_A_LEAF else order
        unsure, seeming = verdict == UNSURE, self.judge.crops[logits.argmax()]
        wishes = {
            wording.UNFAMILIAR: unsure and novelty[0] > self.judge.max_novelty,
            wording.CHECK_THE_CROP.format(seeming.lower()): unsure and crop and seeming not in ("", crop),
            wording.NAME_THE_CROP: unsure and len(set(self.judge.crops[order[:3]]) - {""}) > 1,
            wording.MORE_LIGHT: verdict != DIAGNOSED and any(look.dark for look in looks),
            wording.MOVE_CLOSER: verdict != DIAGNOSED,
            wording.MORE_LEAVES: unsure,
        }
        caveats = list(self.caveats.get(self.judge.crops[order[0]], ()))
        if left_out := [look.path or f"photo {i + 1}" for i, look in enumerate(looks) if not used[i]]:
            caveats.append(wording.LEFT_OUT.format(", ".join(left_out)))
        return Diagnosis(
            looks[int(used.argmax())].path,
            VERDICTS[verdict],
            [Candidate(self.classes[i], float(probabilities[0, i])) for i in order[:top]],
            [advice for advice, wanted in wishes.items() if wanted],
            caveats,
            [look.path for look in looks],
        )


def several(photos: Iterable[Photo]) -> Iterable[Photo]:
    if isinstance(photos, str | bytes | os.PathLike):
        raise UserError("this takes a list of photos; `diagnose` takes one")
    return photos
