"""Layers that give Keras's numbers from TensorFlow's quick CPU kernels. They stand in during training only.

Keras spells a batch norm and most activations as a dozen passes over the feature map, which cost more than the
convolutions. XLA would join them, but its CPU convolutions are slow. So convolutions and batch norms go to oneDNN,
and only the activations to XLA.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from plant_disease.models.rewire import Kernels


class FusedNorm(layers.Layer):
    def __init__(self, norm: keras.Layer) -> None:
        super().__init__(name=f"{norm.name}_fused")
        self.norm, self.built = norm, True

    def call(self, x: Any, training: bool = False) -> Any:
        norm = self.norm
        known = () if training else (norm.moving_mean.value, norm.moving_variance.value)
        y, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            x, norm.gamma.value, norm.beta.value, *known, epsilon=norm.epsilon, is_training=bool(training)
        )
        if training:
            count = tf.cast(tf.size(x) // x.shape[-1], "float32")
            biased = variance * (count - 1) / count  # Keras keeps the variance without Bessel's correction.
            for moving, now in ((norm.moving_mean, mean), (norm.moving_variance, biased)):
                moving.assign(norm.momentum * moving.value + (1 - norm.momentum) * now)
        return y


@cache
def in_one_pass(activation: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`activation` and its gradient, each as one compiled loop that keeps nothing in between."""

    def exact(x: Any) -> Any:
        return tf.cast(activation(tf.cast(x, "float32")), x.dtype)

    def slope(x: Any, upstream: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = exact(x)
        return tape.gradient(y, x, upstream)

    forward, backward = (tf.function(part, jit_compile=True, autograph=False) for part in (exact, slope))
    return tf.custom_gradient(lambda x: (forward(x), lambda upstream: backward(x, upstream)))


class FusedActivation(layers.Layer):
    def __init__(self, activation: Callable[[Any], Any], name: str) -> None:
        super().__init__(name=f"{name}_fused")
        self.activation = activation

    def compute_output_shape(self, shape: Any) -> Any:
        return shape

    def call(self, x: Any) -> Any:
        return in_one_pass(self.activation)(x)


def depthwise_conv(x: Any, kernel: Any, strides: tuple[int, int], padding: str, dilation_rate: tuple[int, int]) -> Any:
    """oneDNN has no quick bfloat16 kernel for this convolution's gradient to its input."""
    if x.dtype != tf.bfloat16 or dilation_rate != (1, 1):
        return keras.ops.depthwise_conv(x, kernel, strides, padding, dilation_rate=dilation_rate)
    how = {"strides": (1, *strides, 1), "padding": padding.upper()}
    mirrorable = strides == (1, 1) and padding == "same" and kernel.shape[0] % 2 and kernel.shape[3] == 1

    @tf.custom_gradient
    def convolve(x: Any, kernel: Any) -> Any:
        def gradients(upstream: Any) -> Any:
            if mirrorable:  # The gradient is then the same convolution with the kernel turned.
                to_input = tf.nn.depthwise_conv2d(upstream, kernel[::-1, ::-1], **how)
            else:
                wide = (tf.cast(part, "float32") for part in (kernel, upstream))
                to_input = tf.cast(tf.nn.depthwise_conv2d_backprop_input(tf.shape(x), *wide, **how), x.dtype)
            return to_input, tf.nn.depthwise_conv2d_backprop_filter(x, kernel.shape, upstream, **how)

        return tf.nn.depthwise_conv2d(x, kernel, **how), gradients

    return convolve(x, kernel)


class Depthwise(layers.Layer):
    def __init__(self, conv: keras.Layer) -> None:
        super().__init__(name=f"{conv.name}_quick")
        self.conv, self.built = conv, True

    def call(self, x: Any) -> Any:
        conv = self.conv
        return depthwise_conv(x, tf.cast(conv.kernel.value, x.dtype), conv.strides, conv.padding, conv.dilation_rate)


def stand_in(layer: keras.Layer) -> keras.Layer:
    if isinstance(layer, layers.BatchNormalization) and len(layer.output.shape) == 4 and layer.scale and layer.center:
        return FusedNorm(layer)
    if isinstance(layer, layers.DepthwiseConv2D) and not layer.use_bias:
        return Depthwise(layer)
    if isinstance(layer, layers.ReLU) and (layer.max_value, layer.negative_slope, layer.threshold) == (6, 0, 0):
        return FusedActivation(tf.nn.relu6, layer.name)
    if isinstance(layer, layers.Activation) and layer.activation is not keras.activations.relu:
        return FusedActivation(layer.activation, layer.name)
    return layer


CPU_KERNELS = Kernels(stand_in, depthwise_conv)
