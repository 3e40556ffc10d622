"""Limits that a model needs beyond its calibration."""

from dataclasses import replace

import numpy as np

from plant_disease.datasets.photos import FIELD, Photos
from plant_disease.datasets.reading import read_each_image
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.quality import LIMITS, quality
from plant_disease.diagnosis.verdict import DIAGNOSED, Judge
from plant_disease.errors import PhotoError
from plant_disease.imaging.decode import squash

UNTAUGHT_DIAGNOSED = 0.15  # The share of a disease that it was never taught which a model may give a name,
MOST_GIVEN_UP = 0.5  # unless the threshold for that would turn away more than this share of the taught ones.
MEASURED_PHOTOS = 60
BLEMISH_LIMITS = np.linspace(0.1, 0.9, 17)
PARITY = 0.85  # The limit on blemishes leaves at least this share of the healthy diagnoses.
ENOUGH_HEALTHY, ENOUGH_OF_A_CLASS = 20, 8
UNUSUAL = 0.2  # This share of a healthy class's right answers is too weak to be a diagnosis.


def at_least(card: Card, confidence: float) -> Card:
    higher = {label: limit for label, limit in card.min_confidence_by_class.items() if limit > confidence}
    return replace(card, min_confidence=max(card.min_confidence, confidence), min_confidence_by_class=higher)


def wary(card: Card, taught: np.ndarray, untaught: np.ndarray) -> Card:
    """Give up more and more of the taught photos until few untaught ones pass. The rows are confidence and novelty."""
    for share in np.linspace(0, MOST_GIVEN_UP, 26):
        if share:
            card = at_least(card, float(np.quantile(taught[0], share)))
            card = replace(card, max_novelty=min(card.max_novelty, float(np.quantile(taught[1], 1 - share / 2)) + 1e-6))
        if ((untaught[0] >= card.min_confidence) & (untaught[1] <= card.max_novelty)).mean() <= UNTAUGHT_DIAGNOSED:
            break
    return card


def slow_to_clear(card: Card, head: Head, photos: Photos, features: np.ndarray, blemish: np.ndarray) -> Card:
    """Make "healthy" take more evidence than a disease, where there are enough field photos to say how much.

    A healthy class that its own photos get with near certainty must not be given on less: that is how another source's
    leaves look. The limit on blemishes is then the strictest that still diagnoses about as many healthy photos as sick.
    """
    judge, labels = Judge(card), photos.class_numbers(card.classes)
    val = (photos.split == "val") & (photos.setting == FIELD)
    healthy, sick = val & judge.healthy[labels], val & judge.sick[labels]
    if min(healthy.sum(), sick.sum()) < ENOUGH_HEALTHY:
        return card
    probabilities, thresholds = head.probabilities(head.logits(features)), dict(card.min_confidence_by_class)
    for number in set(labels[healthy]):
        own = probabilities[healthy & (labels == number) & (probabilities.argmax(1) == number), number]
        if len(own) >= ENOUGH_OF_A_CLASS and (usual := float(np.quantile(own, UNUSUAL))) > judge.needed[number]:
            thresholds[card.classes[number]] = round(usual, 4)
    card = replace(card, min_confidence_by_class=dict(sorted(thresholds.items())))
    diagnosed = Judge(card).verdicts(probabilities, head.novelty(features)) == DIAGNOSED
    wanted = PARITY * min(diagnosed[sick].mean(), diagnosed[healthy].mean())
    passing = (limit for limit in BLEMISH_LIMITS if (diagnosed & (blemish <= limit))[healthy].mean() >= wanted)
    return replace(card, max_blemish=round(float(next(passing, BLEMISH_LIMITS[-1])), 2))


def photo_limits(card: Card, photos: Photos) -> dict[str, float]:
    """A model that learns from dark, grey or long photos must take them: lower each limit that many of its own miss."""
    paths = list(photos.shuffled(0).path[:MEASURED_PHOTOS])
    found = read_each_image(paths, lambda image: quality(squash(image, card.size), image.size, card.iace), "Measuring")
    measured = [one for one in found if not isinstance(one, PhotoError)]
    return {
        flaw: round(0.8 * float(np.quantile(values, 0.05)), 4)
        for (flaw, limit), values in zip(LIMITS.items(), np.transpose(measured), strict=False)
        if np.mean(values < limit) > 0.1
    }
