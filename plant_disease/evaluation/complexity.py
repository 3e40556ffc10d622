"""What a network costs."""

import keras
import numpy as np
from keras import layers

from plant_disease.models.dinov2 import Attention


def gflops(model: keras.Model, dense: bool = True) -> float:
    """Two operations per multiply-add, in convolutions and, with `dense`, dense layers and attention. For one photo."""
    total = 0.0
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            total += gflops(layer, dense)
        elif isinstance(layer, layers.Conv2D | layers.DepthwiseConv2D | layers.SeparableConv2D) or (
            dense and isinstance(layer, layers.Dense)
        ):
            kernels = sum(np.prod(weight.shape) for weight in layer.weights if weight.ndim > 1)
            total += 2 * np.prod(layer.output.shape[1:-1]) * kernels / 1e9
        elif dense and isinstance(layer, Attention):
            _, tokens, width = layer.output.shape
            total += 4 * tokens**2 * width / 1e9
    return float(total)


def map_values(model: keras.Model) -> int:
    """The numbers in all of one photo's feature maps."""
    return sum(
        map_values(layer) if isinstance(layer, keras.Model) else int(np.prod(layer.output.shape[1:]))
        for layer in model.layers
    )
