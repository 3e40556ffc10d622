"""Cheaper graphs for training on a CPU. They share the model's variables, so training one trains the model."""

from typing import Any

import keras
from keras import layers, ops


class FoldedConv(layers.Layer):
    """A convolution and a batch norm with fixed statistics, as one: the kernel is scaled instead of the feature map."""

    def __init__(self, conv: keras.Layer, norm: keras.Layer) -> None:
        super().__init__(name=f"{conv.name}_folded")
        self.conv, self.norm, self.built = conv, norm, True
        self.depthwise = isinstance(conv, layers.DepthwiseConv2D)

    def folded(self) -> tuple[Any, Any]:
        """The kernel and the bias."""
        norm = self.norm
        scale = norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
        return self.conv.kernel * (
            ops.expand_dims(scale, -1) if self.depthwise else scale
        ), norm.beta - norm.moving_mean * scale

    def call(self, x: Any) -> Any:
        kernel, bias = (ops.cast(part, x.dtype) for part in self.folded())
        convolve = ops.depthwise_conv if self.depthwise else ops.conv
        return convolve(x, kernel, self.conv.strides, self.conv.padding, dilation_rate=self.conv.dilation_rate) + bias


def norms_by_conv(model: keras.Model, among: list[keras.Layer]) -> dict[str, keras.Layer]:
    """The batch norms of `among`, by the name of the convolution before each."""
    makers = {id(layer.output): layer.name for layer in model.layers if not isinstance(layer, keras.Model)}
    return {makers[id(layer.input)]: layer for layer in among if isinstance(layer, layers.BatchNormalization)}


def rewired(model: keras.Model, fixed: list[keras.Layer], residual_crop: int = 0) -> keras.Model:
    """Hold the statistics of the batch norms among `fixed`, and show Mob-Res's residual path only a random crop."""
    folded = norms_by_conv(model, fixed)
    cropped: list[Any] = []

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if residual_crop and layer.name.startswith("res") and layer.input is model.input:
            cropped[:] = cropped or [layers.RandomCrop(residual_crop, residual_crop)(args[0])]
            args = (cropped[0],)
        if layer.name == "features":
            return layers.Concatenate(name="features")(*args)  # Its own, so that `.output` lies in the new graph.
        if layer.name in folded:
            return FoldedConv(layer, folded[layer.name])(*args)
        return args[0] if layer in folded.values() else layer(*args, **kwargs)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
