"""The standard TFLite metadata of an image classifier: a few tables of metadata_schema.fbs.

mediapipe has a writer, but would bring a second OpenCV with it.
"""

from typing import Any

from flatbuffers import Builder

NAME = "TFLITE_METADATA"
FEATURES, IMAGE = 1, 2  # ContentProperties
RGB = 1  # ColorSpaceType
DESCRIPTIONS, AXIS_LABELS = 1, 2  # AssociatedFileType

Table = dict[int, Any]  # Each field by its place in the schema's table.


def packed(builder: Builder, value: Table | list[Table] | str) -> int:
    """The offset of a string, a list or a table. A table's integers are enums of one byte."""
    if isinstance(value, str):
        return int(builder.CreateString(value))
    if isinstance(value, list):
        items = [packed(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return int(builder.EndVector())
    offsets = {slot: packed(builder, field) for slot, field in value.items() if not isinstance(field, int)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            builder.PrependInt8Slot(slot, field, 0)
    return int(builder.EndObject())


def tensor(name: str, description: str, kind: int, properties: Table, files: list[Table]) -> Table:
    return {0: name, 1: description, 3: {0: kind, 1: properties}, 6: files}


def scores(name: str, labels: str, english: str | None) -> Table:
    """An output, with the names of the files that hold its labels and any display names."""
    files: list[Table] = [{0: labels, 2: AXIS_LABELS}, *([{0: english, 2: AXIS_LABELS, 3: "en"}] if english else [])]
    return tensor(name, "A score for each label.", FEATURES, {}, files)


def classifier(name: str, photo: str, outputs: list[Table], described_in: str) -> bytes:
    """`photo` says how to prepare the input, and `described_in` is the name of an attached file."""
    subgraph = {2: [tensor("rgb", photo, IMAGE, {0: RGB}, [])], 3: outputs}
    builder = Builder()
    builder.Finish(
        packed(builder, {0: name, 3: [subgraph], 6: [{0: described_in, 2: DESCRIPTIONS}], 7: "1.0.0"}), b"M001"
    )
    return bytes(builder.Output())
