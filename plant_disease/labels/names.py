"""What a class is called: in each public data set (classes.csv), and to a person."""

import csv
import re
import unicodedata
from functools import cache
from pathlib import Path

NOT_A_LEAF = "Not_a_leaf"
NAME_COLUMNS = ("plantvillage", "plantdoc", "plant_disease_expert")


@cache
def table() -> dict[str, dict[str, str]]:
    """One row per PlantVillage class."""
    with open(Path(__file__).with_name("classes.csv"), encoding="utf-8", newline="") as file:
        return {row["plantvillage"]: row for row in csv.DictReader(file)}


def fold(name: str) -> str:
    """A name without the differences that keyboards and file systems make: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def key(name: str) -> str:
    """A name without its punctuation either."""
    return re.sub(r"[\W_]+", "", fold(name))


@cache
def aliases() -> dict[str, str]:
    found = {key(NOT_A_LEAF): NOT_A_LEAF}
    for label, row in table().items():
        names = [*(row[column] for column in NAME_COLUMNS), f"{row['crop']} {row['condition']}"]
        found |= {key(name): label for name in names if name}
    return found


def canonical(name: str) -> str:
    """PlantVillage's name for a class of any public set. Other names stay as they are."""
    return aliases().get(key(name), name)


def match(name: str, classes: list[str]) -> str | None:
    """The one of `classes` that `name` means, by the strictest comparison that finds exactly one."""
    for form in (str, fold, lambda text: key(canonical(text)) or text):
        if len(found := [label for label in classes if form(label) == form(name)]) == 1:
            return found[0]
    return None


def plantvillagedoc() -> list[str]:
    """The HFA-Net paper's 14 classes."""
    return [label for label, row in table().items() if row["plantvillagedoc"]]


def is_leaf(label: str) -> bool:
    return key(label) != key(NOT_A_LEAF)


def crop_and_condition(label: str) -> tuple[str | None, str]:
    if row := table().get(label):
        return row["crop"], row["condition"]
    crop, _, condition = (" ".join(part.replace("_", " ").split()) for part in label.rpartition("___"))
    return crop or None, condition[:1].upper() + condition[1:] or label


def display(label: str) -> str:
    """ "Tomato: late blight" for Tomato___Late_blight."""
    crop, condition = crop_and_condition(label)
    if crop is None:
        return condition
    return f"{crop}: {condition if condition[1:2].isupper() else condition[0].lower() + condition[1:]}"
