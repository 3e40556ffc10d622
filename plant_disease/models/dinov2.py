"""DINOv2's vision transformer (Oquab et al. 2023), read out by the mean of its patch tokens."""

from typing import Any

import keras
from keras import KerasTensor as Tensor
from keras import layers, ops

from plant_disease.errors import UserError
from plant_disease.models.blocks import classifier, imagenet_scaling, photo_input

PATCH = 14
DEPTH = 12
HEAD_WIDTH = 64


class Tokens(layers.Layer):
    """Put the class token in front of the patches, and add each token's position."""

    def build(self, shape: tuple[int, ...]) -> None:
        self.first = self.add_weight((1, 1, shape[-1]), "zeros", name="first")
        self.positions = self.add_weight((1, shape[1], shape[-1]), "random_normal", name="positions")

    def call(self, patches: Any) -> Any:
        return ops.concatenate([ops.zeros_like(patches[:, :1]) + self.first, patches + self.positions], axis=1)


class Attention(layers.Layer):
    """Attention on joined queries, keys and values, in plain matrix products that every exporter knows."""

    def call(self, joined: Any) -> Any:
        tokens, width = joined.shape[1], joined.shape[2] // 3
        query, key, value = (
            ops.transpose(ops.reshape(part, (-1, tokens, width // HEAD_WIDTH, HEAD_WIDTH)), (0, 2, 1, 3))
            for part in ops.split(joined, 3, axis=-1)
        )
        scores = ops.softmax(ops.matmul(query * HEAD_WIDTH**-0.5, ops.transpose(key, (0, 1, 3, 2))))
        return ops.reshape(ops.transpose(ops.matmul(scores, value), (0, 2, 1, 3)), (-1, tokens, width))


def apply_mlp(x: Tensor, name: str, activation: Any) -> Tensor:
    width = x.shape[-1]
    y = layers.Dense(4 * width, name=f"{name}_fc1")(layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm2")(x))
    y = layers.Dense(width, name=f"{name}_fc2")(layers.Activation(activation, name=f"{name}_act")(y))
    return layers.Add(name=f"{name}_add2")([x, y])


def apply_transformer_block(x: Tensor, name: str, activation: Any = "gelu") -> Tensor:
    width = x.shape[-1]
    y = layers.Dense(3 * width, name=f"{name}_qkv")(layers.LayerNormalization(epsilon=1e-6, name=f"{name}_norm1")(x))
    y = layers.Dense(width, name=f"{name}_mix")(Attention(name=f"{name}_attention")(y))
    return apply_mlp(layers.Add(name=f"{name}_add1")([x, y]), name, activation)


def dinov2(classes: int, size: int = 224, width: int = 384) -> keras.Model:
    """`width` 384 is DINOv2-small and 768 DINOv2-base."""
    if size % PATCH:
        raise UserError(f"DINOv2's input size must be a multiple of {PATCH}; received {size}")
    photo, side = photo_input(size), size // PATCH
    x = layers.Conv2D(width, PATCH, PATCH, name="patches")(imagenet_scaling(photo))
    x = Tokens(name="tokens")(layers.Reshape((side * side, width), name="patch_list")(x))
    for i in range(DEPTH):
        x = apply_transformer_block(x, f"block{i}")
    x = layers.Cropping1D((1, 0), name="patch_tokens")(layers.LayerNormalization(epsilon=1e-6, name="norm")(x))
    return classifier(photo, [layers.Reshape((side, side, width), name="patch_grid")(x)], classes, "dinov2")
