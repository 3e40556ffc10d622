"""SigLIP's base image encoder (Zhai et al. 2023). Its last map is one cell, so it makes a teacher and no heat maps."""

from typing import Any

import keras
from keras import layers, ops

from plant_disease.models.blocks import classifier, photo_input
from plant_disease.models.dinov2 import DEPTH, HEAD_WIDTH, apply_mlp, apply_transformer_block

PATCH, WIDTH = 16, 768
HEADS = WIDTH // HEAD_WIDTH


class Positions(layers.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.positions = self.add_weight(shape[1:], "random_normal", name="positions")

    def call(self, patches: Any) -> Any:
        return patches + self.positions


class Pool(layers.Layer):
    """Each head's mean of the tokens' values, weighted by its scores."""

    def call(self, scores: Any, values: Any) -> Any:
        shares = ops.repeat(ops.softmax(scores, axis=1), HEAD_WIDTH, axis=2)
        return ops.sum(shares * values, axis=1, keepdims=True)


@keras.saving.register_keras_serializable("plant_disease")
def tanh_gelu(x: Any) -> Any:
    return ops.gelu(x, approximate=True)


def siglip(classes: int, size: int = 224) -> keras.Model:
    photo = photo_input(size)
    x = layers.Conv2D(WIDTH, PATCH, PATCH, name="patches")(layers.Rescaling(2, -1, name="scaling")(photo))
    x = Positions(name="tokens")(layers.Reshape(((size // PATCH) ** 2, WIDTH), name="patch_list")(x))
    for i in range(DEPTH):
        x = apply_transformer_block(x, f"block{i}", tanh_gelu)
    x = layers.LayerNormalization(epsilon=1e-6, name="norm")(x)
    scores, values = (
        layers.Dense(HEADS, use_bias=False, name="pool_scores")(x),
        layers.Dense(WIDTH, name="pool_values")(x),
    )
    x = apply_mlp(layers.Dense(WIDTH, name="pool_mix")(Pool(name="pool")(scores, values)), "pool", tanh_gelu)
    return classifier(photo, [layers.Reshape((1, 1, WIDTH), name="cell")(x)], classes, "siglip")
