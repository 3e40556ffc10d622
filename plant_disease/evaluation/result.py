"""What `evaluate` found."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.records import Scores
from plant_disease.evaluation.metrics import ClassScores


class Answers(NamedTuple):
    """A row for each photo that was scored."""

    model: str
    classes: list[str]
    photos: Photos
    labels: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    split: str
    crop: str | None
    macro_auc: float
    classes: dict[str, ClassScores]
    datasets: dict[str, float]  # Accuracy.
    unknown_classes: dict[str, int]  # Photos that were not scored, as the model lacks their class.
    unreadable: list[str]
    lighting: dict[str, float] = field(default_factory=dict)  # Accuracy by level.
    faithfulness: dict[str, dict[str, float]] = field(default_factory=dict)  # Areas by method.
    answers: Answers = field(repr=False)

    def headlines(self) -> Iterator[str]:
        named = {None: "", "label": ", each one's crop named"}.get(self.crop, f", the crop named as {self.crop}")
        yield f"{self.photos:,} photos (split: {self.split}){named}"
        spread = f"95% interval {self.accuracy_low:.1%} to {self.accuracy_high:.1%}"
        yield f"Accuracy {self.accuracy:.1%} ({spread}), top-3 {self.top3:.1%}"
        yield f"Macro precision {self.macro_precision:.1%}, recall {self.macro_recall:.1%}, F1 {self.macro_f1:.1%}"
        yield f"Macro precision-recall AUC {self.macro_auc:.3f}, calibration error {self.calibration_error:.3f}"
        yield f"Diagnosed {self.diagnosed:.1%}, unsure {self.unsure:.1%}, not a leaf {self.not_a_leaf:.1%}"
        if self.diagnosed:
            yield f"Right among the diagnosed: {self.diagnosed_right:.1%}"
        if len(self.datasets) > 1:
            yield "Accuracy by data set: " + ", ".join(f"{name} {right:.1%}" for name, right in self.datasets.items())
        if unknown := self.unknown_classes:
            listed = ", ".join(f"{name} ({count:,})" for name, count in unknown.items())
            yield f"Not scored, as the model lacks their class: {sum(unknown.values()):,} photos of {listed}"
        if self.unreadable:
            yield f"Not scored, as they could not be read: {len(self.unreadable):,} photos"
        for level, accuracy in self.lighting.items():
            yield f"Light, {level}: {accuracy:.1%}"
        for method, areas in self.faithfulness.items():
            yield f"Map {method}: deletion AUC {areas['deletion_auc']:.3f}, insertion AUC {areas['insertion_auc']:.3f}"

    def __str__(self) -> str:
        return "\n".join(self.headlines())

    def _repr_html_(self) -> str:
        return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in (*self.headlines(), *self.unreadable)) + "</ul>"

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        unasked = [name for name in ("crop", "lighting", "faithfulness") if not getattr(self, name)]
        own = {name: value for name, value in vars(self).items() if name not in ("answers", *unasked)}
        return own | {"classes": {label: row._asdict() for label, row in self.classes.items()}}

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html and scores.json. Returns the first."""
        from plant_disease.evaluation.report import write_report

        return write_report(self, Path(folder))
