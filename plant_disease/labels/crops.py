"""Crops by the names that growers use."""

from plant_disease.errors import UserError
from plant_disease.labels.names import crop_and_condition, key

SYNONYMS = (
    ("corn", "maize", "sweet corn", "corn (maize)", "mealie"),
    ("bell pepper", "pepper", "sweet pepper", "capsicum", "pepper, bell"),
    ("soybean", "soy", "soya", "soyabean"),
    ("grape", "grapevine", "vine"),
    ("squash", "pumpkin", "zucchini", "courgette", "marrow"),
    ("orange", "citrus"),
    ("cherry", "sour cherry", "sweet cherry", "cherry (including sour)"),
    ("peach", "nectarine"),
)


def crops_of(classes: list[str]) -> list[str]:
    return sorted({crop for label in classes if (crop := crop_and_condition(label)[0])})


def find_crop(name: str, crops: list[str]) -> str:
    """The one of `crops` that `name` means, in the singular or the plural."""
    given = key(name)
    forms = {given, given.removesuffix("s"), given.removesuffix("es"), given.removesuffix("ies") + "y"}
    synonyms = {key(word) for words in SYNONYMS if forms & set(map(key, words)) for word in words}
    for names in ({given}, forms, synonyms):
        if found := [crop for crop in crops if key(crop) in names]:
            return found[0]
    known = f"it knows {', '.join(crops)}" if crops else "its class names hold no crop (as in Crop___Condition)"
    raise UserError(f"this model does not know the crop {name!r}; {known}")
