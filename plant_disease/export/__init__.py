"""Models for apps. The table of formats names their code as "module:function", so that `--help` imports none of it."""

from typing import NamedTuple, NotRequired, TypedDict


class Format(NamedTuple):
    code: str  # (formats.Draft, path): writes it, and gives a function that runs what was written.
    is_folder: bool = False
    resizes: bool = False  # Whether it takes a photo of any size,
    applies_iace: bool = False  # and whether IACE is inside.
    batch: int | None = None
    quantizations: tuple[str, ...] = ()
    suffix: str = ""  # One that its loader insists on.
    beside: tuple[str, ...] = ("labels.txt", "metadata.json")  # A file's attachments that are also written next to it.


FORMATS = {
    "savedmodel": Format("plant_disease.export.formats:savedmodel", is_folder=True, resizes=True, applies_iace=True),
    "litert": Format("plant_disease.export.formats:litert", batch=1, quantizations=("fp16", "int8")),
    "mediapipe": Format("plant_disease.export.mediapipe:write", batch=1, quantizations=("fp16", "int8")),
    "onnx": Format("plant_disease.export.formats:onnx"),
    "keras": Format(
        "plant_disease.export.formats:keras_file", applies_iace=True, suffix=".keras", beside=("labels.txt",)
    ),
    "web": Format("plant_disease.export.web:site", is_folder=True, applies_iace=True, batch=1),
}


class Agreement(TypedDict):
    """Of an export with the Keras network that it came from."""

    images: int
    same_class: float
    same_verdict: NotRequired[float]
    mean_gap: float
    largest_gap: float
    agreement: str


class Report(Agreement):
    path: str
    format: str
    quantize: str | None
    bytes: int
