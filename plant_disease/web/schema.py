"""The API's answers, as /openapi.json and /docs describe them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from plant_disease.diagnosis import result, wording
from plant_disease.diagnosis.quality import LIMITS
from plant_disease.diagnosis.verdict import REASONS


class Candidate(BaseModel):
    label: Annotated[str, Field(description="A class.")]
    probability: Annotated[float, Field(description="Calibrated, from 0 to 1.")]


class Answer(BaseModel):
    path: Annotated[str, Field(description="The file's name; of several, the one that stands for the answer.")]
    verdict: Annotated[
        Literal["diagnosed", "unsure", "not_a_leaf"], Field(description="Show a diagnosis only for the first.")
    ]
    reason: Annotated[str | None, Field(description=f"If unsure: {', '.join(filter(None, REASONS))}.")] = None
    flaw: Annotated[str | None, Field(description=f"Of a poor photo: {', '.join(LIMITS)}.")] = None
    label: Annotated[str, Field(description="The best class, whatever the verdict.")]
    crop: Annotated[str | None, Field(description="That class's crop, if its name holds one.")]
    condition: Annotated[str, Field(description="That class's condition, in words.")]
    confidence: Annotated[float, Field(description="That class's probability.")]
    top: Annotated[list[Candidate], Field(description="Up to three classes, the best first.")]
    advice: Annotated[list[str], Field(description="What would help, if there is no diagnosis.")]
    caveats: Annotated[list[str], Field(description="What the model could not check, and photos it did not count.")]
    paths: Annotated[list[str] | None, Field(description="Of several photos: their names.")] = None
    photos: Annotated[list[dict[str, Any]] | None, Field(description="Of several: each one's own answer.")] = None


class Health(BaseModel):
    status: Annotated[Literal["ok"], Field(description="The server is up.")]
    model: Annotated[str, Field(description="The model folder's name.")]
    classes: Annotated[list[str], Field(description="Every label that an answer can hold.")]
    crops: Annotated[list[str], Field(description="What the field crop can name.")]


class Refusal(BaseModel):
    verdict: Annotated[Literal["error"], Field(description="Nothing was diagnosed.")]
    error: Annotated[str, Field(description="The cause.")]


def with_example(name: str, value: dict[str, Any]) -> dict[str, Any]:
    """An OpenAPI response."""
    return {"content": {"application/json": {"examples": {name: {"value": value}}}}}


def answer_examples() -> dict[str, Any]:
    """The figures are made up, and the shapes are the real class's."""

    def answer(path: str, verdict: str, top: dict[str, float], advice: list[str], *why: Any) -> result.Diagnosis:
        return result.Diagnosis(path, verdict, [result.Candidate(*one) for one in top.items()], advice, [], [], *why)

    late, early, healthy = (f"Potato___{name}" for name in ("Late_blight", "Early_blight", "healthy"))
    sure, doubtful = {late: 0.93, early: 0.04, healthy: 0.01}, {late: 0.41, early: 0.37, healthy: 0.08}
    diagnosed = answer("a.jpg", "diagnosed", sure, [])
    dark = answer("c.jpg", "unsure", doubtful, [wording.RETAKE["dark"]], "poor_photo", "dark")
    nothing = {"Not_a_leaf": 0.97, late: 0.01, early: 0.01}
    named = {
        "diagnosed": diagnosed,
        "unsure": answer("b.jpg", "unsure", doubtful, [wording.MOVE_CLOSER, wording.MORE_LEAVES], "low_confidence"),
        "unsure, for a poor photo": dark,
        "not a leaf": answer("d.jpg", "not_a_leaf", nothing, [wording.MOVE_CLOSER]),
        "several photos": replace(
            diagnosed, caveats=[wording.LEFT_OUT.format("c.jpg")], paths=["a.jpg", "c.jpg"], photos=[diagnosed, dark]
        ),
    }
    return {"examples": {name: {"value": one.to_dict()} for name, one in named.items()}}


HEALTH = with_example(
    "a model of beans",
    {"status": "ok", "model": "beans", "classes": ["Bean___healthy", "Bean___rust"], "crops": ["Bean"]},
)
REFUSALS = {  # Each status, when it is given, and an example of its cause.
    400: ("An unreadable or too large photo, or an unknown crop or method.", "a.jpg is empty"),
    408: ("An upload that stalls or is too slow.", "the upload is too slow"),
    413: ("An upload over the limit.", "the upload is over the limit of 50 MB"),
    422: ("A wrong form.", "send a multipart form with the photo as a file in the field photo (photo: Field required)"),
    503: ("Too many uploads at once.", "the server is busy; try again shortly"),
}


def refusals() -> dict[int | str, Any]:
    return {
        status: {"model": Refusal, "description": when, **with_example("error", {"verdict": "error", "error": cause})}
        for status, (when, cause) in REFUSALS.items()
    }
