"""What a class's name says."""

import re
from functools import cache

from plant_disease.labels.names import NOT_A_LEAF, OTHER_PLANT, fold, key, table


@cache
def crop_names() -> dict[str, str]:
    """Such as "Corn" for `Corn_(maize)`, so that a further condition of it belongs to the same crop."""
    return {name.rpartition("___")[0]: row["crop"] for name, row in table().items()}


class Label:
    """`Label.of("Tomato___Late_blight")` has the crop Tomato and the condition Late blight, and is sick."""

    def __init__(self, name: str) -> None:
        crop, _, condition = (" ".join(part.replace("_", " ").split()) for part in name.rpartition("___"))
        crop = crop_names().get(name.rpartition("___")[0], crop)
        row = table().get(name, {"crop": crop, "condition": condition[:1].upper() + condition[1:] or name})
        self.name = name
        self.crop: str | None = row["crop"] or None
        self.condition: str = row["condition"]
        self.leaf = key(name) != key(NOT_A_LEAF)
        self.known = self.leaf and key(name) != key(OTHER_PLANT)  # A plant that a model can diagnose.
        self.healthy = bool(re.search(r"(?<!un)(?<!no[nt])(?<!no[nt][ -])healthy", fold(self.condition)))
        self.sick = self.known and not self.healthy

    @staticmethod
    @cache
    def of(name: str) -> Label:
        return Label(name)

    def __str__(self) -> str:
        """As people read it: "Tomato: late blight"."""
        if self.crop is None:
            return self.condition
        acronym = self.condition[1:2].isupper()
        return f"{self.crop}: {self.condition if acronym else self.condition[0].lower() + self.condition[1:]}"


def display(name: str) -> str:
    return str(Label.of(name))
