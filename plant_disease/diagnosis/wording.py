"""What an answer says beyond its class: what the model could not check, and what would help."""

from plant_disease.diagnosis.card import Card
from plant_disease.labels.label import Label

LISTED = 5  # More diseases than this are counted, not named.

NAME_THE_CROP = "Name the crop."
CHECK_THE_CROP = "This looks more like {}; check the crop."
LEFT_OUT = "Not counted, as no leaf, an unknown plant or a poor photo: {}."
COPIES = "Not counted, as a copy of another photo: {}."
OUTVOTED = "Outvoted by the other photos, so look at it alone: {}."
MOVE_CLOSER = "Move closer, so that one leaf fills the photo and is in focus."
MORE_LEAVES = "Photograph more leaves of the same plant and diagnose them together."
UNFAMILIAR = (
    "This photo is unlike those the model was trained on; it may show a crop or a condition that the model does not "
    "know. Check the crop, or ask a local extension service."
)
ONE_PLANT = "Check that the photos show one plant, and read each one's answer: one sick leaf may mean a sick plant."
RETAKE = {
    "tiny": "The photo is tiny; send the original, not a thumbnail.",
    "long": "The photo is too long and narrow; crop it to about a square around one leaf.",
    "dark": "The photo is too dark; take it in more light.",
    "grey": "The photo is grey; take it in colour, with a leaf filling it.",
    "blurred": "The photo is blurred; hold the camera still and focus on the leaf.",
}
# By cause, in the order to show them. A cause is a flaw, a reason, a verdict, or one of the two about the crop.
ADVICE = {
    **{flaw: [advice] for flaw, advice in RETAKE.items()},
    "photos_disagree": [ONE_PLANT],
    "unknown_plant": [UNFAMILIAR],
    "other_crop": [CHECK_THE_CROP],  # Unsure with no flaw, and the best class with no crop named is another's.
    "several_crops": [NAME_THE_CROP],  # Low confidence, and the best three classes are of more than one crop.
    "low_confidence": [MOVE_CLOSER, MORE_LEAVES],
    "not_a_leaf": [MOVE_CLOSER],
}


def caveats_by_crop(card: Card) -> dict[str, list[str]]:
    """Classes whose names hold no crop come under ""."""
    by_crop: dict[str, list[Label]] = {}
    for label in map(Label.of, card.classes):
        if label.known:
            by_crop.setdefault(label.crop or "", []).append(label)
    found: dict[str, list[str]] = {}
    for crop, known in by_crop.items():
        notes = []
        diseases = [label.condition.lower() for label in known if label.sick]
        if not diseases:
            notes.append("the model knows only healthy leaves, so it has not checked for any disease.")
        elif len(diseases) == 1 < len(known):
            notes.append(f"the model knows only one disease ({diseases[0]}) and has not checked for others.")
        else:
            listed = ", ".join(diseases) if len(diseases) <= LISTED else f"{len(diseases)} diseases"
            notes.append(f"the model knows only {listed}; a condition that it was never taught may get such a name.")
            if len(diseases) == len(known):
                notes.append('the model has no class called "healthy", so a healthy leaf may get this answer too.')
        if unproven := [label for label in known if label.name in card.lab_only]:
            listed = " and ".join("a healthy leaf" if label.healthy else label.condition.lower() for label in unproven)
            notes.append(f"on a field photo, {listed} could not be ruled out (learned from lab photos only).")
        found[crop] = [f"{crop}: {note}" if crop else note[0].upper() + note[1:] for note in notes]
    return found
