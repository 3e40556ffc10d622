"""The weights that a run starts from."""

from collections.abc import Sequence

import keras
import numpy as np

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.labels.names import match
from plant_disease.models.blocks import last_maps, layers_up_to, with_features
from plant_disease.models.rewire import rewired
from plant_disease.models.store import Trained, load_pretrained, variables
from plant_disease.progress import track
from plant_disease.training.batches import Batches
from plant_disease.training.engine import find_engine
from plant_disease.training.linear import fit_linear

WARM_PHOTOS = 3000
JOINS = ("stem_project_conv/kernel",)  # Kernels over routes, of which a lighter network has only the last.


def with_inputs(kernel: np.ndarray, count: int) -> np.ndarray:
    """A kernel for more or fewer routes than it was trained on. The last ones stay; any new ones start with no say."""
    kept = kernel[..., -count:, :]
    return np.pad(kept, [(0, 0)] * (kernel.ndim - 2) + [(count - kept.shape[-2], 0), (0, 0)])


def starting_weights(model: keras.Model, card: Card, parents: Sequence[Trained], published: bool) -> tuple[bool, bool]:
    """Copy what fits from each parent in turn, or else load any published weights.

    Returns whether every layer before the head is now trained, and whether the head is.
    """
    trained: list[keras.Layer] = []
    has_head = False
    for parent in parents:
        filled, gave_head = inherit(model, card, parent)
        trained, has_head = trained + filled, has_head or gave_head
    if parents and not trained:
        theirs = parents[0].card.architecture
        raise UserError(f"no weight of the {theirs} model to start from fits this {card.architecture}")
    if not trained and published:
        trained = load_pretrained(model, card)
    return all(layer in trained for layer in layers_up_to(model, "features") if layer.weights), has_head


def inherit(model: keras.Model, card: Card, parent: Trained) -> tuple[list[keras.Layer], bool]:
    """Copy what fits from `parent`. Returns the layers that were filled, and whether the head was."""
    theirs = parent.arrays
    filled = set()
    for name, variable in variables(model).items():
        if name not in theirs or name.startswith("logits/"):
            continue
        value = theirs[name]
        if name in JOINS and value.shape[-1] == variable.shape[-1]:
            value = with_inputs(value, variable.shape[-2])
        if value.shape == variable.shape:
            variable.assign(value.astype("float32"))
            filled.add(name.split("/")[0])
    known = [match(label, parent.card.classes) for label in card.classes]
    has_head = bool(filled) and all(known) and (set(parent.card.network_paths) <= set(card.network_paths))
    if has_head:
        # A path that the parent lacks starts with no say, so the first answers are the parent's.
        columns = [parent.card.classes.index(str(label)) for label in known]
        widths = dict(zip(card.network_paths, (grid.shape[-1] for grid in last_maps(model)), strict=True))
        rows = np.repeat([path in parent.card.network_paths for path in card.network_paths], list(widths.values()))
        kernel = np.zeros((len(rows), len(columns)), np.float32)
        kernel[rows] = theirs["logits/kernel"][:, columns]
        model.get_layer("logits").set_weights([kernel, theirs["logits/bias"][columns]])
    return [layer for layer in model.layers if layer.name in filled], has_head


def blended(models: Sequence[Trained], shares: Sequence[float]) -> Trained:
    """The last model, with each weight the mean over those that have it (Wortsman et al. 2022).

    Models fine-tuned from one start lie in one valley of the loss, and their mean keeps more of what that start knew.
    """
    last, mean = models[-1], {}

    def own(one: Trained, name: str) -> np.ndarray | None:
        if name.startswith("extra/") or (name.startswith("logits/") and one.card.classes != last.card.classes):
            return None
        if name == "logits/kernel" and one.card.network_paths == last.card.network_paths[1:]:  # The first has no say.
            return with_inputs(one.arrays[name], len(last.arrays[name]))
        if name in JOINS and name in one.arrays:
            return with_inputs(one.arrays[name], last.arrays[name].shape[-2])
        return one.arrays.get(name)

    for name, value in last.arrays.items():
        found = zip((own(one, name) for one in models), shares, strict=True)
        parts = [
            (part.astype("float32"), share) for part, share in found if part is not None and part.shape == value.shape
        ]
        values, weights = zip(*parts or [(value, 1)], strict=True)
        mean[name] = np.average(values, 0, weights).astype(values[0].dtype)
    return Trained(last.card, mean)


def few_of(train: Photos, seed: int) -> Photos:
    """Enough photos of each class to fit a head on."""
    return train.at_most(seed, train=max(WARM_PHOTOS // len(train.rows_by("dataset", "label")), 2))


def warm_head(model: keras.Model, photos: Batches) -> None:
    """Fit a new head on the trained features first, so that its early errors do not wreck them."""
    layer = fit_linear(keras_features(model, photos), photos.labels, len(photos.card.classes), 0.003)
    model.get_layer("logits").set_weights(layer)


def keras_features(model: keras.Model, photos: Batches) -> np.ndarray:
    engine = find_engine()
    body = with_features(rewired(model, model.layers, kernels=engine.kernels))
    body.jit_compile = engine.xla
    steps = track(range(photos.steps), "Reading features", photos.steps)
    features = np.concatenate([body.predict_on_batch(photos.get(step)[0])[1] for step in steps])
    return features[: len(photos.labels)].astype(np.float32)
