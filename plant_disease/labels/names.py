"""What a class is called: in each public data set (classes.csv)."""

import csv
import re
import unicodedata
from functools import cache
from pathlib import Path

NOT_A_LEAF, OTHER_PLANT = "Not_a_leaf", "Other_plant"
NAME_COLUMNS = ("label", "plantdoc", "plant_disease_expert")
CONDITION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """anthracnose blast blight canker curl deficiency disease diseased healthy infected mildew mite mites mold
        mosaic mould rot rust scab scorch sick smut spot spots unhealthy virus wilt""",
    )
)


@cache
def table() -> dict[str, dict[str, str]]:
    """One row per class of the shipped models, named as PlantVillage names its own."""
    with open(Path(__file__).with_name("classes.csv"), encoding="utf-8", newline="") as file:
        return {row["label"]: row for row in csv.DictReader(file)}


def fold(name: str) -> str:
    """A name without the differences that keyboards and file systems make: case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def spelling(name: str) -> str:
    """The same for `leaf spot`, `leaf_spot` and `Leaf-Spot.`, but not for `a+` and `a-`, or `1-2` and `12`."""
    words = re.sub(r"(?<=\S)[ -]+(?=\S)", " ", fold(name.replace("_", " ")).rstrip(". "))
    return re.sub(r"(?<!\d) | (?!\d)", "", words) or name


def key(name: str) -> str:
    """A name without any punctuation. Marks stay: they are the vowels of Hindi and Thai."""
    return "".join(letter for letter in fold(name) if unicodedata.category(letter)[0] in "LMN")


@cache
def aliases() -> dict[str, str]:
    found = {key(name): name for name in (NOT_A_LEAF, OTHER_PLANT)}
    for label, row in table().items():
        names = [*(row[column] for column in NAME_COLUMNS), f"{row['crop']} {row['condition']}"]
        found |= {key(name): label for name in names if name}
    return found


def canonical(name: str) -> str:
    """The shipped models' name for a class of any public set. Other names stay as they are."""
    return aliases().get(key(name), name)


def match(name: str, classes: list[str]) -> str | None:
    """The one of `classes` that `name` means, by the strictest comparison that finds exactly one."""
    for form in (str, fold, spelling, lambda text: key(canonical(text)) or text):
        if len(found := [label for label in classes if form(label) == form(name)]) == 1:
            return found[0]
    return None


def plantvillagedoc() -> list[str]:
    """The HFA-Net paper's 14 classes."""
    return [label for label, row in table().items() if row["plantvillagedoc"]]


def joined(crop: str, condition: str) -> str:
    return f"{crop}___{condition}" if crop and condition and "___" not in condition else condition


def is_condition(name: str) -> bool:
    """Whether a name is plainly that of a class, not of a crop, a plot or a batch of photos."""
    return (
        "___" in name or key(name) == key(NOT_A_LEAF) or not CONDITION_WORDS.isdisjoint(re.split(r"[\W_]+", fold(name)))
    )
