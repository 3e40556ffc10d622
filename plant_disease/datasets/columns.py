"""What the columns of a list mean."""

from collections.abc import Iterable
from pathlib import Path

from plant_disease.diagnosis.verdict import VERDICTS
from plant_disease.errors import UserError
from plant_disease.labels.names import key

# Each column's names, in falling rank. Two names of the best rank present are ambiguous.
NAMES = {
    "path": (
        "path",
        "paths filepath filepaths imagepath imgpath photopath relativepath",
        "filename filenames file imagefile imagefilename imagename imgname photoname",
        "image images img photo photos picture",
        "imageid imgid photoid fileid",
        "id name",
    ),
    "label": (
        "label",
        "labels labelname classname classlabel diseasename",
        "class classes category disease diagnosis condition",
        "target classid labelid",
    ),
    "split": ("split", "set subset partition datasplit"),
    "group": ("group", "groupid", "leafid"),
    "dataset": ("dataset",),
    "setting": ("setting",),
    "crop": ("crop",),
}
CONDITION_ONLY = ("disease", "diseasename", "diagnosis", "condition")  # Beside `crop`, these are half of the label.
RESULT_COLUMNS = {"confidence", "top", "advice", "caveats", "reason", "flaw"}


def candidates(header: list[str], column: str) -> list[int]:
    keys = [key(name) for name in header]
    ranked = ([i for i, name in enumerate(keys) if name in rank.split()] for rank in NAMES[column])
    return next(filter(None, ranked), [])


def refuse_results(header: list[str], rows: Iterable[list[str]], source: Path) -> None:
    """A table of results has our verdicts, or three more of our columns."""
    results = [name for name in header if key(name) in RESULT_COLUMNS]
    places = [i for i, name in enumerate(header) if key(name) == "verdict"]
    verdicts = {key(row[i]) for row in rows for i in places}
    if len(results) > 2 or verdicts & set(map(key, VERDICTS)):
        raise UserError(
            f"{source} is a table of results, so its labels are a model's guesses. For checked labels, look at each "
            "photo, correct its label, delete the rows that you did not check, and save only the columns path and "
            "label; or sort the photos into one folder per class"
        )


def find_columns(header: list[str], source: Path) -> dict[str, int]:
    """Where each of NAMES that the list has lies."""
    found = {column: places for column in NAMES if (places := candidates(header, column))}
    for column, places in found.items():
        if len(places) > 1:
            names = " and ".join(header[i] for i in places)
            raise UserError(f"{source} has two columns for the {column}, {names}; name only the right one {column}")
    if "label" in found and key(header[found["label"][0]]) not in CONDITION_ONLY:
        found.pop("crop", None)
    return {column: places[0] for column, places in found.items()}
