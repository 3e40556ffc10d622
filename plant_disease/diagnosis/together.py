"""One answer from several photos of one plant. The constants were chosen on validation photos: `make together`."""

from typing import NamedTuple

import numpy as np

from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.verdict import (
    DIAGNOSED,
    LOW_CONFIDENCE,
    NOT_A_LEAF,
    PHOTOS_DISAGREE,
    UNKNOWN_PLANT,
    UNSURE,
    Judge,
)

CORRELATION = 0.7  # Photos of one plant share most of their errors, so any number is worth under 1 / 0.7 of one.
MAJORITY = 0.6  # More than this share of the photos must have the answer as their own best class.
DISSENT = 1 / 6  # At most this share may contradict it,
OTHER_ANSWER = 0.15  # by a diagnosis that leaves the answer less than this,
OTHER_CROP = 0.02  # or by leaving its whole crop less than this.
SICK = 0.35  # One photo that gives the diseases this much rules out "healthy".


class Joint(NamedTuple):
    probabilities: np.ndarray
    verdict: int
    reason: int
    lead: int  # The photo that stands for the answer.
    left_out: np.ndarray  # Those that are not counted,
    outvoted: np.ndarray  # and those that contradict a diagnosis.


def join(
    judge: Judge,
    head: Head,
    logits: np.ndarray,
    novelty: np.ndarray,
    poor: np.ndarray,
    blemish: np.ndarray,
    crop: str | None,
) -> Joint:
    """The arrays have a row per photo, and no copies."""
    probabilities = head.probabilities(logits)
    each = judge.within(probabilities, crop)
    verdicts, reasons = judge.rule(each, judge.strangeness(probabilities, novelty), poor, blemish)
    leaves, nobody = verdicts != NOT_A_LEAF, np.zeros(len(each), bool)
    counted = leaves & (reasons <= LOW_CONFIDENCE)
    strange, sickness = reasons == UNKNOWN_PLANT, each[:, judge.sick].sum(1)

    def as_alone(photo: int) -> Joint:
        return Joint(each[photo], int(verdicts[photo]), int(reasons[photo]), int(photo), nobody, nobody)

    if len(each) == 1 or not counted.any() or strange.sum() >= counted.sum():
        return as_alone(int(np.argmax(4 * strange + 2 * leaves + sickness)))
    count, lead = counted.sum(), int(counted.argmax())
    pooled = logits[counted].sum(0, keepdims=True) / (1 + (count - 1) * CORRELATION)
    pooled = judge.within(head.probabilities(pooled), crop)
    best, own, diagnosed = pooled.argmax(), each.argmax(1), verdicts == DIAGNOSED
    agreeing = counted & (own == best)
    against = diagnosed & ~agreeing & (each[:, best] < OTHER_ANSWER)
    against |= counted & ~agreeing & (each[:, judge.crops == judge.crops[best]].sum(1) < OTHER_CROP)
    other_crop = diagnosed & (judge.crops[own] != judge.crops[best])
    # Where no class is known to mean "healthy", any may, so every photo must agree.
    barred = other_crop if judge.healthy.any() else counted & ~agreeing
    split = agreeing.sum() <= MAJORITY * (count + strange.sum())
    disagree = barred.any() or against.sum() > DISSENT * count or (split and diagnosed.any())
    shown = each[counted].mean(0) if disagree else pooled[0]
    if judge.healthy[shown.argmax()]:  # It must hold for every leaf, and is not even offered against a sick one.
        if (looks_sick := counted & judge.sick[own]).any():
            lead = int(np.argmax(sickness * looks_sick))
            return Joint(each[lead], UNSURE, PHOTOS_DISAGREE, lead, ~counted, nobody)
        if not disagree and (unread := leaves & ~counted).any():
            return as_alone(int(np.argmax(unread * (1 + sickness))))
        split = split or sickness.max() > SICK or blemish[counted].mean() > judge.max_blemish
    if disagree:
        return Joint(shown, UNSURE, PHOTOS_DISAGREE, lead, ~counted, nobody)
    # Doubts do not add up to a diagnosis: one photo must have earned it alone.
    if split or not (diagnosed & agreeing).any() or judge.verdicts(pooled, novelty[[lead]])[0] != DIAGNOSED:
        return Joint(shown, UNSURE, LOW_CONFIDENCE, lead, ~counted, nobody)
    return Joint(shown, DIAGNOSED, 0, int(agreeing.argmax()), ~counted, against)
