"""The rule that turns probabilities into a verdict, for diagnosis, evaluation and exported graphs alike."""

from typing import Any

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.labels.names import crop_and_condition, is_leaf

VERDICTS = ("diagnosed", "unsure", "not_a_leaf")
DIAGNOSED, UNSURE, NOT_A_LEAF = range(3)
OTHER_CROPS = 0.1  # What is left of the other crops' probability once the user has named one.


class Judge:
    def __init__(self, card: Card) -> None:
        self.max_novelty = np.float32(card.max_novelty)
        self.crops = np.array([crop_and_condition(label)[0] or "" for label in card.classes])
        self.leaf = np.array([is_leaf(label) for label in card.classes])
        self.healthy = np.array(["healthy" in label.lower().replace("unhealthy", "") for label in card.classes])
        needed = [card.min_confidence_by_class.get(label, card.min_confidence) for label in card.classes]
        self.needed = np.array(needed, np.float32)

    def verdicts(self, probabilities: Any, novelty: Any, xp: Any = np) -> Any:
        """An index into VERDICTS for each row."""
        best = xp.argmax(probabilities, axis=1)
        sure = xp.logical_and(xp.max(probabilities, axis=1) >= xp.take(self.needed, best), novelty <= self.max_novelty)
        refused = xp.take(np.where(self.leaf, 0, 1).astype(np.int32), best) > 0
        return xp.where(refused, NOT_A_LEAF, xp.where(sure, DIAGNOSED, UNSURE))

    def within(self, probabilities: np.ndarray, crop: str) -> np.ndarray:
        """Rows limited to one crop's classes. A row whose best class is no leaf stays as it is.

        The other crops keep a little weight, unshown, so a photo that looks nothing like the crop gets a low
        confidence. With one class for the crop they keep it all: its name tells nothing of its health.
        """
        own = self.crops == crop
        weight = np.where(own | ~self.leaf, 1, OTHER_CROPS if own.sum() > 1 else 1)
        limited = (probabilities + 1e-30) * own / (probabilities * weight).sum(1, keepdims=True)
        return np.where(self.leaf[probabilities.argmax(1), None], limited, probabilities)
