"""Which of the int8 backbone's answers lie so near a threshold or a tie that its rounding may have decided them."""

import numpy as np

from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.regions import blemish_of
from plant_disease.diagnosis.runner import pooled
from plant_disease.diagnosis.verdict import Judge

# From the errors of `field` and an own head. They send one lab photo in thirty, and one field photo in ten, to float.
FEATURE_ERROR = 0.13  # The usual error in each feature's part of a logit, as a share of that part.
NOVELTY_ERROR = 0.025  # As a share.
BLEMISH_ERROR = 0.03
WAYS = np.array([-1, 1], np.float32)


def close_call(head: Head, judge: Judge, maps: list[np.ndarray]) -> bool:
    """Whether a slightly less sure answer and a slightly surer one differ in class or verdict."""
    features = pooled(maps)[None]
    logits = head.logits(features).repeat(2, 0)
    second, best = logits[0].argsort()[-2:]
    parts = features[0] * (head.kernel[:, best] - head.kernel[:, second])  # Of the best class's lead.
    logits[:, best] += WAYS * FEATURE_ERROR * np.sqrt(np.square(parts).sum())
    novelty = head.novelty(features) * (1 - WAYS * NOVELTY_ERROR)
    blemish = judge.healthy[best] and blemish_of(head, judge, maps, features[0]) - WAYS * BLEMISH_ERROR
    verdicts = judge.verdicts(head.probabilities(logits), novelty, blemish=blemish)
    return bool(verdicts[0] != verdicts[1] or logits[0].argmax() != best)
