"""Between Keras models and what a model folder stores: a card, and arrays named "layer/variable"."""

from collections.abc import Mapping
from inspect import signature
from typing import NamedTuple

import keras
import numpy as np
import safetensors.numpy

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import WEIGHTS, ModelFolder
from plant_disease.errors import UserError
from plant_disease.models.networks import code, network_of


def build(card: Card) -> keras.Model:
    builder = code(network_of(card).build)
    if unknown := sorted(set(card.options) - set(signature(builder).parameters)):
        raise UserError(f"{card.architecture} has no option {unknown[0]!r}")
    return builder(len(card.classes), **card.options)


def load_pretrained(model: keras.Model, card: Card) -> list[keras.Layer]:
    """Load the published weights that this network has, if any. Returns the layers that got them."""
    load = network_of(card).pretrained
    return list(code(load)(model, card)) if load else []


def variables(model: keras.Model) -> dict[str, keras.Variable]:
    """A nested model's variables go by number, since keras.applications names some layers by a global counter."""
    return {
        f"{layer.name}/{i if isinstance(layer, keras.Model) else variable.name}": variable
        for layer in model.layers
        for i, variable in enumerate(layer.weights)
    }


def arrays(model: keras.Model) -> dict[str, np.ndarray]:
    return {name: np.ascontiguousarray(variable.numpy()) for name, variable in variables(model).items()}


def assign(model: keras.Model, values: Mapping[str, np.ndarray]) -> keras.Model:
    for name, variable in variables(model).items():
        variable.assign(values[name].astype("float32"))
    return model


def halved(values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Kernels in fp16. Vectors are small and hold variances, so they keep their precision."""
    return {name: value.astype("float16" if value.ndim > 1 else "float32") for name, value in values.items()}


class Trained(NamedTuple):
    card: Card
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, folder: ModelFolder) -> Trained:
        head = {"logits/kernel": folder.head.kernel, "logits/bias": folder.head.bias}
        return cls(folder.card, safetensors.numpy.load(folder.read(WEIGHTS)) | head)


def restore(folder: ModelFolder) -> keras.Model:
    """The Keras model of a folder. It takes what `runner.prepare` gives, and returns uncalibrated logits."""
    return assign(build(folder.card), Trained.of(folder).arrays)
