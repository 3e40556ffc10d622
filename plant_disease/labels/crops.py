"""Crops by the names that growers use."""

import re

from plant_disease.errors import UserError
from plant_disease.labels.label import Label
from plant_disease.labels.names import key

SYNONYMS = (
    ("corn", "maize", "sweet corn", "corn (maize)", "mealie"),
    ("bell pepper", "pepper", "sweet pepper", "capsicum", "pepper, bell"),
    ("soybean", "soy", "soya", "soyabean"),
    ("grape", "grapevine", "vine"),
    ("squash", "pumpkin", "zucchini", "courgette", "marrow"),
    ("orange", "citrus"),
    ("cherry", "sour cherry", "sweet cherry", "cherry (including sour)"),
    ("peach", "nectarine"),
    ("banana", "plantain", "matooke"),
    ("bean", "common bean", "french bean", "green bean", "kidney bean"),
    ("cassava", "manioc", "yuca", "tapioca"),
    ("chilli", "chili", "chile", "chilli pepper", "chili pepper", "hot pepper"),
    ("groundnut", "peanut"),
    ("sugarcane", "cane"),
)
OTHER_CROPS = """
    almond apple apricot aubergine avocado banana barley basil bean beet blackberry blueberry brinjal broccoli cabbage
    cacao canola carrot cashew cassava cauliflower celery chickpea chili chilli cocoa coconut coffee cotton cowpea
    cucumber eggplant fig garlic ginger groundnut guava hop jackfruit jute kiwi lemon lentil lettuce lime mango melon
    millet mulberry mustard oat okra olive onion paddy palm papaya pea peanut pear pineapple plantain plum pomegranate
    potato rapeseed raspberry rice rose rubber rye sorghum spinach strawberry sugarbeet sugarcane sunflower sweetpotato
    taro tea tobacco tomato turmeric walnut watermelon wheat yam
"""


def forms_of(name: str) -> set[str]:
    """A name, and its singular if it is a plural."""
    given = key(name)
    return {given, given.removesuffix("s"), given.removesuffix("es"), given.removesuffix("ies") + "y"}


def is_crop(name: str) -> bool:
    """Whether a name is a common crop's, in English, perhaps followed by such words as "leaf disease"."""
    known = {*OTHER_CROPS.split(), *(key(word) for words in SYNONYMS for word in words)}
    return bool(forms_of(re.sub("(leaf|leaves|plants?|diseases?|dataset)+$", "", key(name))) & known)


def crops_of(classes: list[str]) -> list[str]:
    return sorted({crop for label in classes if (crop := Label.of(label).crop)})


def find_crop(name: str, crops: list[str]) -> str:
    """The one of `crops` that `name` means, in the singular or the plural."""
    given, forms = key(name), forms_of(name)
    synonyms = {key(word) for words in SYNONYMS if forms & set(map(key, words)) for word in words}
    for names in ({given}, forms, synonyms):
        if found := [crop for crop in crops if key(crop) in names]:
            return found[0]
    known = f"it knows {', '.join(crops)}" if crops else "its class names hold no crop (as in Crop___Condition)"
    raise UserError(f"this model does not know the crop {name!r}; {known}")
