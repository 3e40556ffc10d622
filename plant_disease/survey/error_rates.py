"""How often a model errs: counted on validation photos, kept in its card, and turned into evidence for a survey.

A table has two rows, for photos whose true answer is no and yes, and a column for each band of the probability that
the model gave to yes. The questions are "is it sick?" and "is it this disease?", for all crops and for each.
"""

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.verdict import Judge
from plant_disease.errors import UserError

BANDS = (0.03, 0.15, 0.5, 0.85, 0.97)
SICK, CONDITION = "sick", "condition"
# What is assumed before any photo is counted: a model that errs about as often as ours do on a new source.
ASSUMED = {
    SICK: np.array([[0.4, 0.26, 0.19, 0.09, 0.04, 0.02], [0.008, 0.017, 0.055, 0.11, 0.2, 0.61]]),
    CONDITION: np.array([[0.5, 0.22, 0.14, 0.08, 0.04, 0.02], [0.02, 0.04, 0.08, 0.14, 0.22, 0.5]]),
}
WORTH = 20  # Photos that the assumption is worth beside all crops' counts,
CROP_WORTH = 8  # and all crops' rates beside one crop's counts.


def among_plants(judge: Judge, probabilities: np.ndarray) -> np.ndarray:
    """Given that the photo shows a plant that the model knows."""
    known = (probabilities + 1e-30) * judge.known
    return np.asarray(known / (known.sum(1, keepdims=True) + 1e-36))


def balanced(judge: Judge, shown: np.ndarray) -> np.ndarray:
    """Each class's probability if it were as common as its crop's others together: 30% says more of one among ten."""
    others = np.maximum(((judge.crops[:, None] == judge.crops) & judge.known).sum(1) - 1, 1)
    return np.asarray(shown * others / (shown * others + 1 - shown))


def table(truth: np.ndarray, probability: np.ndarray) -> list[list[int]]:
    bands = np.digitize(probability, BANDS)
    return [np.bincount(bands[truth == answer], minlength=len(BANDS) + 1).tolist() for answer in (False, True)]


def count_errors(card: Card, probabilities: np.ndarray, labels: np.ndarray) -> dict[str, list[list[int]]]:
    """The card's `error_counts`, from the calibrated probabilities and class numbers of held-out photos."""
    judge = Judge(card)
    shown, labels = among_plants(judge, probabilities)[judge.known[labels]], labels[judge.known[labels]]
    sick, sickness, crops = judge.sick[labels], shown[:, judge.sick].sum(1), judge.crops[labels]
    rivals, own = judge.sick & (judge.crops == crops[:, None]), np.arange(len(card.classes)) == labels[:, None]
    even, found = balanced(judge, shown), {}
    for crop in sorted({"", *crops.tolist()}):
        rows, ending = (crops == crop, f"/{crop}") if crop else (np.ones(len(crops), bool), "")
        found[SICK + ending] = table(sick[rows], sickness[rows])
        found[CONDITION + ending] = table(own[rows][rivals[rows]], even[rows][rivals[rows]])
    return found


def counts_of(card: Card, name: str) -> np.ndarray:
    counts = card.error_counts.get(name, np.zeros_like(ASSUMED[SICK]))
    if [len(row) for row in counts] != [len(BANDS) + 1] * 2 or np.min(counts) < 0:
        raise UserError(f"the model's error_counts for {name} are damaged; it needs two rows of six counts")
    return np.array(counts)


def evidence(card: Card, question: str, probability: np.ndarray, crop: str = "") -> np.ndarray:
    """The log of how much more often the model gives such a probability when the true answer is yes than when no."""
    rates = ASSUMED[question]
    for name, worth in ((question, WORTH), (f"{question}/{crop}", CROP_WORTH)):
        counts = counts_of(card, name) + worth * rates
        rates = counts / counts.sum(1, keepdims=True)
    return np.asarray(np.log(rates[1] / rates[0])[np.digitize(probability, BANDS)])
