"""The answer for one photo."""

from dataclasses import dataclass, field
from typing import Any

from plant_disease.labels.label import Label, display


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
    reason: str | None = None  # Why it is `unsure`.
    flaw: str | None = None  # What makes it a `poor_photo`.
    photos: list[Diagnosis] = field(default_factory=list)  # Each one's own answer, if several were given.
    uncounted: dict[int, str] = field(default_factory=dict)  # By photo: "outvoted", "left_out" or "copy".

    @property
    def label(self) -> str:
        return self.top[0].label

    @property
    def confidence(self) -> float:
        return self.top[0].probability

    @property
    def crop(self) -> str | None:
        return Label.of(self.label).crop

    @property
    def condition(self) -> str:
        return Label.of(self.label).condition

    @property
    def outcome(self) -> str:
        """The verdict in words, with any reason but plain low confidence: "unsure (poor photo: dark)"."""
        why = ": ".join(word for word in (self.reason, self.flaw) if word and word != "low_confidence")
        return (f"{self.verdict} ({why})" if why else self.verdict).replace("_", " ")

    def __str__(self) -> str:
        return f"{self.outcome.capitalize()}; perhaps {self.top[0]}" if self.verdict == "unsure" else str(self.top[0])

    def _repr_html_(self) -> str:
        from html import escape

        lines = [*(f"or {one}" for one in self.top[1:]), *self.advice, *self.caveats]
        return f"<b>{escape(str(self))}</b><ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"

    def to_dict(self) -> dict[str, Any]:
        """What `predict --json` prints."""
        return {
            "path": self.path,
            "verdict": self.verdict,
            **{name: value for name, value in (("reason", self.reason), ("flaw", self.flaw)) if value},
            "label": self.label,
            "crop": self.crop,
            "condition": self.condition,
            "confidence": round(self.confidence, 6),
            "top": [{"label": one.label, "probability": round(one.probability, 6)} for one in self.top],
            "advice": self.advice,
            "caveats": self.caveats,
            **({"paths": self.paths, "photos": [one.to_dict() for one in self.photos]} if self.photos else {}),
        }


@dataclass(frozen=True)
class Failure:
    """Stands in a batch for a photo that could not be read."""

    path: str | None
    error: str
    verdict: str = "error"

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "verdict": self.verdict, "error": self.error}
