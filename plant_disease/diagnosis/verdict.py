"""The rule that turns probabilities into a verdict, for diagnosis, evaluation and exported graphs alike."""

from functools import reduce
from typing import Any

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.quality import LIMITS
from plant_disease.labels.label import Label

VERDICTS = ("diagnosed", "unsure", "not_a_leaf")
DIAGNOSED, UNSURE, NOT_A_LEAF = range(3)
REASONS = (None, "low_confidence", "unknown_plant", "poor_photo", "photos_disagree")  # For being unsure.
LOW_CONFIDENCE, UNKNOWN_PLANT, POOR_PHOTO, PHOTOS_DISAGREE = range(1, 5)
OTHER_CROPS = 0.05  # What is left of the other crops' probability once the user has named one.


class Judge:
    def __init__(self, card: Card) -> None:
        self.max_novelty, self.max_blemish = np.float32(card.max_novelty), np.float32(card.max_blemish)
        labels = [Label.of(name) for name in card.classes]
        self.crops = np.array([label.crop or "" for label in labels])
        self.leaf, self.known, self.healthy, self.sick = np.transpose(
            [(label.leaf, label.known, label.healthy, label.sick) for label in labels]
        )
        self.limits = {flaw: np.float32(card.photo_limits.get(flaw, limit)) for flaw, limit in LIMITS.items()}
        needed = [card.min_confidence_by_class.get(label, card.min_confidence) for label in card.classes]
        self.needed = np.array(needed, np.float32)

    def flaws(self, measures: Any) -> list[Any]:
        """For each of quality.py's measures, which photos fall short."""
        return [measure < limit for measure, limit in zip(measures, self.limits.values(), strict=True)]

    def poor(self, measures: Any, xp: Any = np) -> Any:
        return reduce(xp.logical_or, self.flaws(measures))

    def rule(
        self, probabilities: Any, novelty: Any, poor: Any = False, blemish: Any = 0, xp: Any = np
    ) -> tuple[Any, Any]:
        """For each row, an index into VERDICTS and one into REASONS. Each reason overrules those before it."""
        best = xp.argmax(probabilities, axis=1)
        leaf, known = (xp.take(mask.astype(np.int32), best) > 0 for mask in (self.leaf, self.known))
        allowed = xp.take(np.where(self.healthy & (self.max_blemish < 1), self.max_blemish, np.float32(2)), best)
        reasons = xp.where(xp.max(probabilities, axis=1) >= xp.take(self.needed, best), 0, LOW_CONFIDENCE)
        reasons = xp.where(blemish <= allowed, reasons, LOW_CONFIDENCE)
        reasons = xp.where(xp.logical_and(known, novelty <= self.max_novelty), reasons, UNKNOWN_PLANT)
        reasons = xp.where(poor, POOR_PHOTO, xp.where(leaf, reasons, 0))
        return xp.where(reasons > 0, UNSURE, xp.where(leaf, DIAGNOSED, NOT_A_LEAF)), reasons

    def verdicts(self, probabilities: np.ndarray, novelty: np.ndarray, poor: Any = False, blemish: Any = 0) -> Any:
        return self.rule(probabilities, novelty, poor, blemish)[0]

    def strangeness(self, probabilities: Any, novelty: Any, xp: Any = np) -> Any:
        """The novelty for `rule` on rows from `within`: a plant that looks unknown stays so, whatever crop is named."""
        other = xp.take((self.leaf & ~self.known).astype(np.int32), xp.argmax(probabilities, axis=1)) > 0
        return xp.where(other, self.max_novelty + 1, novelty)

    def within(self, probabilities: Any, crop: str | None, xp: Any = np) -> Any:
        """Rows limited to one crop's classes, if one is named.

        The other crops keep a little weight, unshown, so a photo that looks nothing like the crop gets a low
        confidence. With one class for the crop they keep it all: its name tells nothing of its health.
        A row stays as it is if its best class is no leaf, or an unknown plant that would lead at that little weight.
        """
        if not crop:
            return probabilities
        own = self.crops == crop
        weight = np.where(own | ~self.known, 1, OTHER_CROPS if own.sum() > 1 else 1)
        total = xp.sum(probabilities * weight, axis=1, keepdims=True)
        best = xp.argmax(probabilities * np.where(self.leaf & ~self.known, OTHER_CROPS, 1), axis=1)
        known = xp.take(self.known.astype(np.int32), best) > 0
        return xp.where(known[:, None], (probabilities + 1e-30) * own.astype(np.float32) / total, probabilities)
