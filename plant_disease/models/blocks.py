"""Pieces that every network here shares."""

from collections.abc import Sequence

import keras
from keras import KerasTensor as Tensor
from keras import layers

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def photo_input(size: int) -> Tensor:
    return keras.Input((size, size, 3), name="photo")


def imagenet_scaling(x: Tensor) -> Tensor:
    offset = [-mean / std for mean, std in zip(IMAGENET_MEAN, IMAGENET_STD, strict=True)]
    return layers.Rescaling([1 / std for std in IMAGENET_STD], offset, name="imagenet_scaling")(x)


def conv_bn(
    x: Tensor, name: str, filters: int, kernel: int, stride: int = 1, dilation: int = 1, *, activation: str | None
) -> Tensor:
    if kernel == 1 and stride > 1:
        # The same numbers as a strided 1x1 convolution, whose gradient on 3 channels crashes TensorFlow's oneDNN.
        x, stride = layers.MaxPooling2D(1, stride, name=f"{name}_subsample")(x), 1
    x = layers.Conv2D(filters, kernel, stride, "same", dilation_rate=dilation, use_bias=False, name=f"{name}_conv")(x)
    x = layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
    return layers.Activation(activation, name=f"{name}_act")(x) if activation else x


def classifier(photo: Tensor, maps: Sequence[Tensor], classes: int, name: str, dropout: float = 0.0) -> keras.Model:
    """Average each last feature map, join them and apply one dense layer: the ending that makes the CAMs exact."""
    pooled = [layers.GlobalAveragePooling2D(name=f"pooled_{i}")(x) for i, x in enumerate(maps)]
    x = layers.Concatenate(name="features")(pooled)
    if dropout:
        x = layers.Dropout(dropout, name="dropout")(x)
    return keras.Model(photo, layers.Dense(classes, dtype="float32", name="logits")(x), name=name)


def last_maps(model: keras.Model) -> list[Tensor]:
    """The feature maps that `classifier` averaged, in the order of the dense layer's rows."""
    pools = sorted(layer.name for layer in model.layers if layer.name.startswith("pooled_"))
    return [model.get_layer(name).input for name in pools]


def layers_up_to(model: keras.Model, name: str) -> list[keras.Layer]:
    """The named layer and all that feed it."""
    return list(keras.Model(model.input, model.get_layer(name).output).layers)


def with_timm_norms(model: keras.Model) -> keras.Model:
    """timm's epsilon and momentum. At Keras's 0.999 the statistics lag thousands of steps behind a fine-tune."""
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.epsilon, layer.momentum = 1e-5, 0.9
    return model


def with_features(model: keras.Model) -> keras.Model:
    """The same graph, returning the logits and what the dense layer saw."""
    return keras.Model(model.input, [model.output, model.get_layer("features").output])


def body_of(model: keras.Model) -> keras.Model:
    """The same graph, ending at the last feature maps."""
    return keras.Model(model.input, last_maps(model))
