"""The three sides of a split, and what people call them."""

import re

from plant_disease.labels.names import key

SPLITS = ("train", "val", "test")
SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}


def split_name(name: str) -> str:
    """One of SPLITS, or any other name as it is."""
    short = re.sub(r"(set|data|images)$", "", key(name))
    return short if short in SPLITS else SPLIT_NAMES.get(short, name.strip().lower())
