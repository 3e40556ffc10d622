"""Cheaper graphs for training. They share the model's variables, so training one trains the model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import layers, ops


class Kernels(NamedTuple):
    """Quicker ways to the same numbers on some hardware. The defaults are Keras's own."""

    stand_in: Callable[[keras.Layer], keras.Layer] = lambda layer: layer
    depthwise_conv: Callable[..., Any] = ops.depthwise_conv


KERAS_KERNELS = Kernels()


class FoldedConv(layers.Layer):
    """A convolution and a batch norm with fixed statistics, as one: the kernel is scaled instead of the feature map."""

    def __init__(self, conv: keras.Layer, norm: keras.Layer, kernels: Kernels = KERAS_KERNELS) -> None:
        super().__init__(name=f"{conv.name}_folded", autocast=False)
        self.conv, self.norm, self.built = conv, norm, True
        self.depthwise = isinstance(conv, layers.DepthwiseConv2D)
        self.convolve = kernels.depthwise_conv if self.depthwise else ops.conv

    def folded(self) -> tuple[Any, Any]:
        """The kernel and the bias, in float32."""
        conv, norm = self.conv, self.norm
        scale = (norm.gamma if norm.scale else 1) * ops.rsqrt(norm.moving_variance + norm.epsilon)
        offset = (ops.cast(conv.bias, "float32") if conv.use_bias else 0) - norm.moving_mean
        kernel = ops.cast(conv.kernel, "float32")
        per_output = ops.reshape(scale, kernel.shape[2:]) if self.depthwise else scale
        return kernel * per_output, offset * scale + (norm.beta if norm.center else 0)

    def call(self, x: Any) -> Any:
        x, kernel, bias = (ops.cast(part, self.compute_dtype) for part in (x, *self.folded()))
        conv = self.conv
        return ops.add(self.convolve(x, kernel, conv.strides, conv.padding, dilation_rate=conv.dilation_rate), bias)


class RandomSquare(layers.Layer):
    """In training, one square of each photo. Keras's RandomCrop would stop XLA from compiling the step."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side, self.seeds = side, keras.random.SeedGenerator()

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], self.side, self.side, shape[3]

    def call(self, photos: Any, training: bool = False) -> Any:
        if not training or self.side >= photos.shape[1]:
            return photos
        corner = keras.random.randint((2,), 0, photos.shape[1] - self.side + 1, seed=self.seeds)
        return ops.slice(photos, (0, corner[0], corner[1], 0), (ops.shape(photos)[0], self.side, self.side, 3))


def norms_by_conv(model: keras.Model, among: list[keras.Layer]) -> dict[str, keras.Layer]:
    """The batch norms of `among`, by the name of the convolution before each."""
    makers = {id(layer.output): layer.name for layer in model.layers if not isinstance(layer, keras.Model)}
    return {makers[id(layer.input)]: layer for layer in among if isinstance(layer, layers.BatchNormalization)}


def rewired(
    model: keras.Model, fixed: list[keras.Layer], residual_crop: int = 0, kernels: Kernels = KERAS_KERNELS
) -> keras.Model:
    """Hold the statistics of the batch norms among `fixed`, and show Mob-Res's residual path only a random crop."""
    folded = norms_by_conv(model, fixed)
    cropped: list[Any] = []

    def call(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
        if residual_crop and layer.name.startswith("res") and layer.input is model.input:
            cropped[:] = cropped or [RandomSquare(residual_crop)(args[0])]
            args = (cropped[0],)
        if layer.name == "features" or layer.name.startswith("pooled_"):
            return layer.from_config(layer.get_config())(*args)  # Its own, so that its tensors lie in the new graph.
        if layer.name in folded:
            return FoldedConv(layer, folded[layer.name], kernels)(*args)
        if layer in folded.values():
            return args[0]
        quicker = kernels.stand_in(layer)
        return layer(*args, **kwargs) if quicker is layer else quicker(*args)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
