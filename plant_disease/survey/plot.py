"""How much of what is in one plot. The first doubts were chosen on validation photos."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.labels.label import Label
from plant_disease.survey.leaf import Leaf
from plant_disease.survey.markup import counted
from plant_disease.survey.share import CERTAIN, Share, estimate

ANY_DISEASE = "Any_disease"
DOUBT = 0.5  # How far a source may tilt the log ratios when the model is sure of every photo,
UNSURE_DOUBT = 2.0  # and how much further when it is unsure of all, which is the sign of a source that is new to it.
UNMEASURED_DOUBT = 0.2  # More, for a model folder without error counts,
DISEASE_DOUBT = 0.5  # and for one disease among several, as they are mistaken for each other more than for health.
BLIND_DOUBT = 4.0  # A poor photo or an unknown plant tells nothing, and may be either.
WRONG_DOUBT = 32.0  # Times the squared share of diagnoses that a person overturned: at a half, none tells anything.
FEW_CHECKS = 4  # Confirmations that are assumed beside theirs, so that one correction is no alarm.
LIKELY = 0.1  # A class that no photo was diagnosed with is still listed if its mean probability is this.


@dataclass(frozen=True)
class Condition:
    label: str
    diagnosed: int
    share: Share


@dataclass(frozen=True)
class Plot:
    name: str
    leaves: Sequence[Leaf] = field(repr=False)  # No two are copies.
    sick: Share
    conditions: list[Condition]  # The commonest disease first, and healthy last.

    @property
    def counts(self) -> dict[str, int]:
        """The verdicts add up to `photos`; `reviewed` are among them."""
        verdicts = Counter(leaf.verdict for leaf in self.leaves)
        return {
            "photos": len(self.leaves),
            **{verdict: verdicts[verdict] for verdict in ("diagnosed", "unsure", "not_a_leaf")},
            "reviewed": sum(bool(leaf.decided) for leaf in self.leaves),
        }

    @property
    def diseases(self) -> list[Condition]:
        return [one for one in self.conditions if Label.of(one.label).sick]

    @property
    def summary(self) -> str:
        words = (f"{count:,} {name.replace('_', ' ')}" for name, count in list(self.counts.items())[1:] if count)
        return f"{counted(len(self.leaves), 'photo')}: {', '.join(words)}"

    @property
    def rows(self) -> list[Condition]:
        """Any disease, and then each condition."""
        return [Condition(ANY_DISEASE, sum(one.diagnosed for one in self.diseases), self.sick), *self.conditions]

    def to_dict(self) -> dict[str, Any]:
        conditions = [{"label": c.label, "diagnosed": c.diagnosed, **c.share._asdict()} for c in self.conditions]
        return {"plot": self.name, **self.counts, "sick": self.sick._asdict(), "conditions": conditions}


class Tally:
    """The evidence of a plot's leaves, leaving out the photos of no leaf."""

    def __init__(self, card: Card, leaves: Sequence[Leaf]) -> None:
        self.card, self.leaves = card, leaves
        self.evidence = np.array([leaf.evidence for leaf in leaves])
        self.probabilities = np.mean([leaf.probabilities for leaf in leaves], 0)
        self.decided = np.array([bool(leaf.decided) for leaf in leaves])
        self.blind = np.array([leaf.diagnosis.reason in ("poor_photo", "unknown_plant") for leaf in leaves])
        self.unsure = float(np.mean([leaf.diagnosis.verdict != "diagnosed" for leaf in leaves]))
        self.checked = [leaf for leaf in leaves if leaf.decided and leaf.diagnosis.verdict == "diagnosed"]
        self.labels = list(map(Label.of, card.classes))
        crop, count = Counter(self.labels[leaf.probabilities.argmax()].crop for leaf in leaves).most_common(1)[0]
        own = [label for label in self.labels if label.known and (label.crop == crop or 2 * count <= len(leaves))]
        self.taught = {label.sick for label in own}  # Which of sick and healthy the model knows in the plot's crop,
        self.proven = {label.sick for label in own if label.name not in card.lab_only}  # and from field photos.

    def doubt(self, proven: bool) -> float:
        unmeasured = UNMEASURED_DOUBT * (not self.card.error_counts)
        return DOUBT + UNSURE_DOUBT * (self.unsure**2 if proven and len(self.proven) == 2 else 1) + unmeasured

    def share(self, ratios: np.ndarray, asked: Callable[[str], bool], guess: float = 0, doubt: float = 0) -> Share:
        """Of the leaves whose true label is one that is `asked` for."""
        answers = [asked(leaf.label) for leaf in self.leaves]
        wrong = sum(asked(leaf.label) != asked(leaf.diagnosis.label) for leaf in self.checked)
        doubt += doubt and WRONG_DOUBT * (wrong / (len(self.checked) + FEW_CHECKS)) ** 2
        return estimate(
            np.where(self.decided, np.where(answers, CERTAIN, -CERTAIN), ratios),
            np.where(self.decided, 0, np.where(self.blind, max(doubt, BLIND_DOUBT), doubt)),
            guess,
        )

    def seen(self, column: int) -> np.ndarray:
        return np.where(self.blind, 0, self.evidence[:, column])

    def sick(self) -> Share:
        def asked(label: str) -> bool:
            return Label.of(label).sick

        guess = self.probabilities[[label.sick for label in self.labels]].sum()
        found = self.share(self.seen(-1), asked, guess, self.doubt(True))
        for sick in {False, True} - self.taught:  # Any leaf may be of the kind that the model has no class for.
            most = self.share(np.full(len(self.leaves), CERTAIN if sick else -CERTAIN), asked)
            found = found._replace(low=min(found.low, most.low), high=max(found.high, most.high))
        return found

    def condition(self, name: str, sick: Share) -> Share:
        asked, label = name.__eq__, Label.of(name)
        rest = Share(round(1 - (sick.share or 0), 3), round(1 - sick.high, 3), round(1 - sick.low, 3))
        bound = sick if label.sick else rest
        if name in self.card.classes:
            number = self.card.classes.index(name)
            doubt = self.doubt(name not in self.card.lab_only) + DISEASE_DOUBT * label.sick
            return self.share(self.seen(number), asked, self.probabilities[number], doubt).at_most(bound)
        found = self.share(np.full(len(self.leaves), -CERTAIN), asked)  # Only a person can have seen it,
        return found._replace(high=found.high if self.decided.all() else 1).at_most(bound)  # and others may have it.

    def conditions(self, sick: Share) -> list[Condition]:
        """Each disease is estimated alone. If together they exceed the sick share, they are scaled down to it; if they
        fall short, the rest is dealt as the unsure photos lean.
        """
        diagnosed = Counter(leaf.label for leaf in self.leaves if leaf.verdict == "diagnosed")
        likely = [self.card.classes[i] for i in np.flatnonzero(self.probabilities >= LIKELY) if not self.blind.all()]
        shares = {name: self.condition(name, sick) for name in sorted({*diagnosed, *likely})}
        diseases = {name: own.share or 0 for name, own in shares.items() if Label.of(name).sick}
        unsure = sum(leaf.probabilities for leaf in self.leaves if leaf.verdict == "unsure")
        leaning = unsure * np.array([label.sick for label in self.labels])
        parts = dict(zip(self.card.classes, leaning / (leaning.sum() + 1e-9), strict=True))
        rest = (sick.share or 0) - (total := sum(diseases.values()))
        for name, alone in diseases.items():
            shares[name] = shares[name].moved(alone + rest * (alone / total if rest < 0 else parts.get(name, 0)))
        found = [Condition(name, diagnosed[name], own) for name, own in shares.items() if diagnosed[name] or own.share]
        return sorted(found, key=lambda one: (one.label not in diseases, -(one.share.share or 0), -one.diagnosed))


def plot_of(name: str, leaves: Sequence[Leaf], card: Card) -> Plot:
    if not (kept := [leaf for leaf in leaves if leaf.verdict != "not_a_leaf"]):
        return Plot(name, leaves, Share(None, 0, 1), [])
    tally = Tally(card, kept)
    return Plot(name, leaves, sick := tally.sick(), tally.conditions(sick))
