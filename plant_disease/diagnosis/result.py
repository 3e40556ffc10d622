"""The answer for one photo."""

from dataclasses import dataclass
from typing import Any

from plant_disease.labels.names import crop_and_condition, display


def percent(probability: float) -> str:
    """Never "100%": no model is that sure."""
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


@dataclass(frozen=True)
class Candidate:
    label: str
    probability: float

    def __str__(self) -> str:
        return f"{display(self.label)}, {percent(self.probability)}"


@dataclass(frozen=True)
class Diagnosis:
    path: str | None
    verdict: str
    top: list[Candidate]
    advice: list[str]  # What would help, when the verdict is not `diagnosed`.
    caveats: list[str]  # What this model could not check.
    paths: list[str | None]  # Every photo that was given.

    @property
    def label(self) -> str:
        return self.top[0].label

    @property
    def confidence(self) -> float:
        return self.top[0].probability

    @property
    def crop(self) -> str | None:
        return crop_and_condition(self.label)[0]

    @property
    def condition(self) -> str:
        return crop_and_condition(self.label)[1]

    def __str__(self) -> str:
        return f"Unsure; perhaps {self.top[0]}" if self.verdict == "unsure" else str(self.top[0])

    def to_dict(self) -> dict[str, Any]:
        """What `predict --json` prints."""
        return {
            "path": self.path,
            "verdict": self.verdict,
            "label": self.label,
            "crop": self.crop,
            "condition": self.condition,
            "confidence": round(self.confidence, 6),
            "top": [{"label": one.label, "probability": round(one.probability, 6)} for one in self.top],
            "advice": self.advice,
            "caveats": self.caveats,
            **({"paths": self.paths} if len(self.paths) > 1 else {}),
        }


@dataclass(frozen=True)
class Failure:
    """Stands in a batch for a photo that could not be read."""

    path: str | None
    error: str
    verdict: str = "error"

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "verdict": self.verdict, "error": self.error}
