"""A model folder as one plain Keras model."""

from typing import Any

import keras

from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.export.preprocess import iace, whole
from plant_disease.models.store import restore


def with_iace(network: keras.Model, size: int) -> keras.Model:
    """A copy, not a second call of the same layers, so that each layer's `.output` lies in the new graph."""
    readers = {layer.name for layer in network.layers[1:] if layer.input is network.input}
    enhanced: list[Any] = []

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if layer.name in readers:
            enhanced[:] = enhanced or [iace(whole(args[0] * 255), size) / 255]
            args = (enhanced[0],)
        return layer(*args, **kwargs)

    copy = keras.models.clone_model(network, call_function=call)
    for layer in network.layers[1:]:
        copy.get_layer(layer.name).set_weights(layer.get_weights())
    return copy


def flat_model(folder: ModelFolder) -> keras.Model:
    """RGB in [0, 1] at the model's size to calibrated probabilities, with any IACE inside."""
    network = with_iace(restore(folder), folder.card.size) if folder.card.iace else restore(folder)
    cooled = keras.layers.Rescaling(1 / float(folder.head.temperature), name="temperature")(network.output)
    return keras.Model(network.input, keras.layers.Softmax(name="probabilities")(cooled), name=network.name)
