"""int8 convolutions from the activation ranges of real photos.

The ranges travel in the model folder, so an export needs no photos. They go into the graph as fake-quantisation
operations, which the converter turns into integer kernels; the head has none, and stays in float.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from plant_disease.datasets.reading import read_each
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.runner import prepare
from plant_disease.errors import UserError
from plant_disease.models.blocks import body_of, layers_up_to
from plant_disease.models.rewire import FoldedConv, norms_by_conv

PHOTOS = 48
HEADROOM = 1.5  # Clipping an unusual photo costs far more than coarser steps do.
MEASURED = (
    layers.BatchNormalization,
    layers.Activation,
    layers.ReLU,
    layers.Add,
    layers.Multiply,
    layers.Rescaling,
    layers.AveragePooling2D,
)

Ranges = dict[str, list[float]]


def boundaries(model: keras.Model) -> list[keras.Layer]:
    """The layers whose outputs are stored as int8. A ReLU is fused with what comes before it."""
    body = layers_up_to(model, "features")
    relus = [
        layer
        for layer in body
        if isinstance(layer, layers.ReLU) or getattr(layer, "activation", 0) is keras.activations.relu
    ]
    fused = {id(layer.input) for layer in relus}
    found = [layer for layer in body if isinstance(layer, MEASURED) and id(layer.output) not in fused]
    return found if norms_by_conv(model, body) else []


def measure_ranges(model: keras.Model, card: Card, paths: Sequence[str]) -> Ranges:
    """The mean of each photo's extremes: one odd photo must not coarsen every step."""
    chosen = paths[:: max(len(paths) // PHOTOS, 1)]
    results = read_each(chosen, card.size, lambda pixels: prepare(pixels, card), "Measuring ranges")
    photos = [photo for photo in results if isinstance(photo, np.ndarray)]
    if not (found := boundaries(model)) or not photos:
        return {}
    probe = keras.Model(model.input, [layer.output for layer in found])
    extremes = tf.function(
        lambda x: tf.stack([[tf.reduce_min(y), tf.reduce_max(y)] for y in probe(x)]), autograph=False
    )
    means = np.mean([extremes(photo[None]) for photo in photos], 0)
    return {
        layer.name: [round(min(float(low), 0), 4), round(max(float(high), 1e-3), 4)]
        for layer, (low, high) in zip(found, means, strict=True)
    }


class Rounded(layers.Layer):
    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self.low, self.high = low, high

    def call(self, x: Any) -> Any:
        return tf.quantization.fake_quant_with_min_max_vars(x, self.low, self.high)


class RoundedConv(FoldedConv):
    def folded(self) -> tuple[Any, Any]:
        with tf.init_scope():
            kernel, bias = (part.numpy() for part in super().folded())
        by_channel = kernel.reshape(*kernel.shape[:2], 1, -1) if self.depthwise else kernel
        reach = np.abs(by_channel).max((0, 1, 2)).clip(1e-4)
        rounded = tf.quantization.fake_quant_with_min_max_vars_per_channel(by_channel, -reach, reach, narrow_range=True)
        return tf.reshape(rounded, kernel.shape), bias


def joined_ranges(model: keras.Model, ranges: Ranges) -> Ranges:
    """A join spans all of its inputs. Left alone, the converter clips them to the last one's range."""
    known: dict[int, list[float]] = {}
    joins = {}
    for layer in model.layers:
        inputs = [known.get(id(x)) for x in keras.tree.flatten(layer.input)]
        if layer.name in ranges:
            known[id(layer.output)] = ranges[layer.name]
        elif isinstance(layer, layers.MaxPooling2D | layers.Concatenate) and all(inputs):
            known[id(layer.output)] = span = [float(np.min(np.array(inputs))), float(np.max(np.array(inputs)))]
            if len(inputs) > 1:
                joins[layer.name] = span
    return joins


def int8_body(model: keras.Model, ranges: Ranges) -> keras.Model:
    """The photo to the last feature maps, rounded as int8 arithmetic will round them."""
    if not ranges:
        raise UserError("int8 needs a convolutional network with activation ranges; give --photos, or use fp16")
    folded, ranges = norms_by_conv(model, model.layers), ranges | joined_ranges(model, ranges)

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if layer.name in folded:
            return RoundedConv(layer, folded[layer.name])(
                Rounded(0, 1)(*args) if layer.input is model.input else args[0]
            )
        x = args[0] if layer in folded.values() else layer(*args, **kwargs)
        if layer.name not in ranges:
            return x
        low, high = (HEADROOM * end for end in ranges[layer.name])
        return Rounded(low, min(high, getattr(layer, "max_value", None) or high))(x)

    body = body_of(model)
    return keras.models.clone_model(body, clone_function=lambda layer: layer, call_function=call)
