"""What an answer says beyond its class: what the model could not check, and what would help."""

from plant_disease.diagnosis.card import Card
from plant_disease.labels.names import crop_and_condition

NAME_THE_CROP = "Name the crop."
CHECK_THE_CROP = "This looks more like {}; check the crop."
LEFT_OUT = "Not counted, as no leaf, unfamiliar, or healthy beside a diseased leaf: {}."
MOVE_CLOSER = "Move closer, so that one leaf fills the photo and is in focus."
MORE_LIGHT = "Take the photo in more light."
MORE_LEAVES = "Photograph more leaves of the same plant and diagnose them together."
UNFAMILIAR = "This photo is unlike those the model was trained on; check that it shows a crop that the model knows."


def caveats_by_crop(card: Card) -> dict[str | None, list[str]]:
    conditions: dict[str | None, dict[str, str]] = {}
    for label in card.classes:
        crop, condition = crop_and_condition(label)
        if crop:
            conditions.setdefault(crop, {})[label] = condition.lower()
    found: dict[str | None, list[str]] = {}
    for crop, known in conditions.items():
        notes = found[crop] = []
        diseases = [condition for condition in known.values() if condition != "healthy"]
        if not diseases:
            notes.append(f"{crop}: the model knows only healthy leaves, so it has not checked for any disease.")
        elif len(diseases) == len(known):
            only = f"only {diseases[0]}" if len(diseases) == 1 else "only diseases"
            notes.append(
                f"{crop}: the model knows {only} and no healthy leaves, so a healthy leaf may get this answer too."
            )
        elif len(diseases) == 1:
            notes.append(f"{crop}: the model knows only one disease ({diseases[0]}) and has not checked for others.")
        if unproven := [condition for label, condition in known.items() if label in card.lab_only]:
            listed = " and ".join("a healthy leaf" if condition == "healthy" else condition for condition in unproven)
            notes.append(f"{crop}: on a field photo, {listed} could not be ruled out (learned from lab photos only).")
    return found
