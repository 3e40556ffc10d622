"""model.json: everything about a model but its numbers."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from plant_disease.diagnosis.records import Scores, Training
from plant_disease.errors import UserError

FORMAT = 2
Options = dict[str, bool | int | float | str | list[str] | list[int]]  # A network builder's arguments.


@dataclass(frozen=True)
class Card:
    architecture: str
    options: Options  # Always holds the input's `size`.
    iace: bool
    network_paths: list[str]  # A name for each last feature map, in the order of the head's rows.
    classes: list[str]
    min_confidence: float = 0.0
    min_confidence_by_class: dict[str, float] = field(default_factory=dict)
    max_novelty: float = 4.0  # No photo can exceed this.
    lab_only: list[str] = field(default_factory=list)  # Classes that were never trained on a field photo.
    training: Training = field(default_factory=Training)
    scores: dict[str, Scores] = field(default_factory=dict)  # By "dataset/side".
    checksums: dict[str, int] = field(default_factory=dict)
    photo_limits: dict[str, float] = field(default_factory=dict)  # Where they differ from quality.py's.
    max_blemish: float = 1.0  # A healthy photo's limit: see regions.py.
    error_counts: dict[str, list[list[int]]] = field(default_factory=dict)  # See survey/error_rates.py.

    @property
    def size(self) -> int:
        size = self.options["size"]
        if not isinstance(size, int) or size < 1:
            raise UserError(f"a network's size must be a whole number above 0; received {size!r}")
        return size

    def with_options(self, changes: Options) -> Card:
        """`iace` among them switches IACE, and `paths` chooses the network's paths."""
        options = self.options | changes
        iace, paths = options.pop("iace", self.iace), options.get("paths", self.network_paths)
        if not isinstance(iace, bool) or not isinstance(paths, list | tuple):
            raise UserError(f"the option iace is true or false, and paths a list; received {iace!r} and {paths!r}")
        return replace(self, options=options, iace=iace, network_paths=[str(path) for path in paths])

    def resized(self, size: int) -> Card:
        return self.with_options({"size": size})

    def noting(self, **facts: Any) -> Card:
        """With these fields of its training record set."""
        return replace(self, training=replace(self.training, **facts))

    def to_json(self) -> str:
        values = {name.removeprefix("network_"): value for name, value in asdict(self).items()}
        return json.dumps({"format": FORMAT, **values, "training": self.training.to_dict()}, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Card:
        values = json.loads(text)
        if (version := values.pop("format")) > FORMAT:
            raise UserError(f"it has format {version}, and this version reads up to {FORMAT}; upgrade plant-disease")
        values["network_paths"], values["training"] = (
            values.pop("paths"),
            Training.from_dict(values.get("training", {})),
        )
        card = cls(**values | {"scores": {part: Scores(**own) for part, own in values.get("scores", {}).items()}})
        limits = [card.min_confidence, card.max_novelty, card.max_blemish, *card.min_confidence_by_class.values()]
        limits += card.photo_limits.values()
        if not card.size or min(limits) < 0 or not all(isinstance(name, str) for name in card.classes + card.lab_only):
            raise ValueError("its size, thresholds or classes are not valid")
        return card
