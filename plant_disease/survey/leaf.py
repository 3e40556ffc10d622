"""One photo of a survey: what the model made of it, and what a person decided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plant_disease.diagnosis.diagnoser import Diagnoser
from plant_disease.diagnosis.result import Diagnosis
from plant_disease.labels.label import Label
from plant_disease.survey.error_rates import CONDITION, SICK, among_plants, balanced, evidence
from plant_disease.survey.shot import Shot


@dataclass(frozen=True, eq=False)
class Leaf:
    shot: Shot
    diagnosis: Diagnosis
    features: np.ndarray
    probabilities: np.ndarray  # Of each class, given that it is a known plant.
    evidence: np.ndarray  # Log likelihood ratios: for each class, and last for being sick.
    copies: int  # A number that it shares with its copies alone.
    decided: str | None = None  # The label that a person gave.

    @property
    def label(self) -> str:
        return self.decided or self.diagnosis.label

    @property
    def verdict(self) -> str:
        """A person's label is a diagnosis. Another plant is, like no leaf, not part of the plot."""
        if self.decided:
            return "diagnosed" if Label.of(self.decided).known else "not_a_leaf"
        return self.diagnosis.verdict

    @property
    def state(self) -> str:
        """The verdict, with `diagnosed` parted into `sick` and `healthy`."""
        return self.verdict if self.verdict != "diagnosed" else "sick" if Label.of(self.label).sick else "healthy"


def leaves_of(
    model: Diagnoser,
    crop: str | None,
    shots: Sequence[Shot],
    diagnoses: Sequence[Diagnosis],
    features: np.ndarray,
    copies: Sequence[int],
) -> list[Leaf]:
    card, judge = model.card, model.judge
    shown = among_plants(judge, judge.within(model.head.probabilities(model.head.logits(features)), crop))
    ratios, even = np.zeros((len(shown), len(card.classes) + 1)), balanced(judge, shown)
    for i, (own, sick) in enumerate(zip(judge.crops, judge.sick, strict=True)):
        ratios[:, i] = (
            evidence(card, CONDITION, even[:, i], own) if sick else -evidence(card, SICK, 1 - shown[:, i], own)
        )
    sickness, crops = shown[:, judge.sick].sum(1), judge.crops[shown.argmax(1)]
    for own in set(crops.tolist()):
        ratios[crops == own, -1] = evidence(card, SICK, sickness[crops == own], own)
    return [Leaf(*row) for row in zip(shots, diagnoses, features, shown, ratios, copies, strict=True)]
