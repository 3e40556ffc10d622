"""What a user's class names mean to a model that is to learn them beside its own."""

from contextlib import suppress

from plant_disease.errors import UserError
from plant_disease.labels.crops import crops_of, find_crop
from plant_disease.labels.label import Label
from plant_disease.labels.names import joined, key, match


def adopted(name: str, classes: list[str]) -> str:
    """The one of `classes` that `name` means, or else a new class, under the model's name for its crop."""
    if found := match(name, classes):
        return found
    label, known = Label.of(name), [one for one in map(Label.of, classes) if one.known]
    if not label.known:
        return name
    if not label.crop:
        if all(one.crop for one in known):
            raise UserError(
                f"{name!r} is no class of this model, and names no crop. Call its folder Crop___{name}, "
                "or put it in a folder named after the crop"
            )
        return name
    crop = label.crop
    with suppress(UserError):
        crop = find_crop(crop, crops_of(classes))
    for one in known:
        if one.crop == crop and (key(one.condition) == key(label.condition) or (one.healthy and label.healthy)):
            return one.name
    return name if crop == label.crop else joined(crop, name.rpartition("___")[2])
