"""The weights that a run starts from."""

import keras
import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.labels.names import match
from plant_disease.models.blocks import last_maps, with_features
from plant_disease.models.store import Trained, variables
from plant_disease.progress import track
from plant_disease.training.batches import Batches
from plant_disease.training.linear import fit_linear

WARM_PHOTOS = 3000


def inherit(model: keras.Model, card: Card, parent: Trained) -> tuple[list[keras.Layer], bool]:
    """Copy what fits from `parent`. Returns the layers that were filled, and whether the head was."""
    theirs = parent.arrays
    filled = set()
    for name, variable in variables(model).items():
        if name in theirs and theirs[name].shape == variable.shape and not name.startswith("logits/"):
            variable.assign(theirs[name].astype("float32"))
            filled.add(name.split("/")[0])
    if not filled:
        raise UserError(
            f"no weight of the {parent.card.architecture} model to start from fits this {card.architecture}"
        )
    known = [match(label, parent.card.classes) for label in card.classes]
    has_head = all(known) and (set(parent.card.paths) <= set(card.paths))
    if has_head:
        # A path that the parent lacks starts with no say, so the first answers are the parent's.
        columns = [parent.card.classes.index(str(label)) for label in known]
        widths = dict(zip(card.paths, (grid.shape[-1] for grid in last_maps(model)), strict=True))
        rows = np.repeat([path in parent.card.paths for path in card.paths], list(widths.values()))
        kernel = np.zeros((len(rows), len(columns)), np.float32)
        kernel[rows] = theirs["logits/kernel"][:, columns]
        model.get_layer("logits").set_weights([kernel, theirs["logits/bias"][columns]])
    return [layer for layer in model.layers if layer.name in filled], has_head


def warm_head(model: keras.Model, photos: Batches) -> None:
    """Fit a new head on the trained features first, so that its early errors do not wreck them."""
    layer = fit_linear(keras_features(model, photos), photos.labels, len(photos.card.classes), 0.003)
    model.get_layer("logits").set_weights(layer)


def keras_features(model: keras.Model, photos: Batches) -> np.ndarray:
    body = with_features(model)
    steps = track(range(photos.steps), "Reading features", photos.steps)
    features = np.concatenate([body.predict_on_batch(photos.get(step)[0])[1] for step in steps])
    return features[: len(photos.labels)].astype(np.float32)
