"""Which of the int8 backbone's answers lie so near a threshold or a tie that its rounding may have decided them."""

import numpy as np

from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.verdict import Judge

# From the errors of `field` and an own head. They send one lab photo in thirty, and one field photo in ten, to float.
FEATURE_ERROR = 0.13  # The usual error in each feature's part of a logit, as a share of that part.
NOVELTY_ERROR = 0.025  # As a share.
BLEMISH_ERROR = 0.03


def close_calls(head: Head, judge: Judge, features: np.ndarray, blemish: np.ndarray) -> np.ndarray:
    """For each photo, whether a slightly less sure answer and a slightly surer one differ in class or verdict."""
    logits, novelty = head.logits(features), head.novelty(features)
    second, best = logits.argsort(1)[:, -2:].T
    parts = features * (head.kernel[:, best] - head.kernel[:, second]).T  # Of the best class's lead.
    error = FEATURE_ERROR * np.sqrt(np.square(parts).sum(1, keepdims=True))
    shift = error * (np.arange(logits.shape[1]) == best[:, None])
    lower, higher = (
        judge.verdicts(
            head.probabilities(logits + way * shift),
            novelty * (1 - way * NOVELTY_ERROR),
            blemish=blemish - way * BLEMISH_ERROR,
        )
        for way in (-1, 1)
    )
    return np.asarray((lower != higher) | ((logits - shift).argmax(1) != best))
