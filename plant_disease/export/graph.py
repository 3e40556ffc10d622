"""The graph that every export holds: uint8 photos in; calibrated probabilities, verdict, heat map and reason out."""

from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.diagnosis.quality import measures
from plant_disease.diagnosis.verdict import Judge
from plant_disease.export import Format
from plant_disease.export.convert import frozen
from plant_disease.export.preprocess import iace, whole

OUTPUTS = ("probabilities", "verdict", "heatmap", "reason")
# NumPy's names for the operations of diagnosis. keras.ops would add some that LiteRT and ONNX lack.
TF = SimpleNamespace(
    sum=tf.reduce_sum,
    max=tf.reduce_max,
    mean=tf.reduce_mean,
    take=tf.gather,
    asarray=tf.cast,
    **{name: getattr(tf, name) for name in ("einsum", "exp", "sqrt", "square", "maximum", "minimum", "ones_like")},
    **{name: getattr(tf, name) for name in ("argmax", "where", "logical_and", "logical_or")},
)


def input_name(card: Card, form: Format) -> str:
    return "rgb_after_iace" if card.iace and not form.applies_iace else "rgb"


def squash(photos: Any, size: int) -> Any:
    """As Pillow does it: the width first, rounding after each pass."""
    narrow = whole(tf.image.resize(photos, (tf.shape(photos)[1], size), antialias=True))
    return whole(tf.image.resize(narrow, (size, size), antialias=True))


def serving_function(folder: ModelFolder, body: keras.Model, form: Format) -> Any:
    card, head, judge = folder.card, folder.head, Judge(folder.card)

    def answer(photos: Any) -> list[Any]:
        x = tf.cast(photos, tf.float32)
        x = squash(x, card.size) if form.resizes else x
        x = iace(x, card.size) if form.applies_iace and card.iace else x
        grids = tf.nest.flatten(body(x * (1 / 255), training=False))
        features = tf.concat([tf.reduce_mean(grid, (1, 2)) for grid in grids], 1)
        probabilities = head.probabilities(head.logits(features, TF), TF)
        shape = tf.cast(tf.shape(photos)[1:3] if form.resizes else (card.size, card.size), tf.float32)
        poor = judge.poor(measures(x, shape, card.iace, TF), TF)
        verdict, reason = judge.rule(probabilities, head.novelty(features, TF), poor, TF)
        weights = tf.split(
            tf.gather(np.ascontiguousarray(head.kernel.T), tf.argmax(probabilities, 1)),
            [grid.shape[-1] for grid in grids],
            1,
        )
        parts = [
            tf.reduce_sum(grid * own[:, None, None], 3, keepdims=True) for grid, own in zip(grids, weights, strict=True)
        ]
        heat = tf.nn.relu(tf.add_n([tf.image.resize(part, (card.size, card.size)) for part in parts]))[..., 0]
        heat /= tf.reduce_max(heat, (1, 2), keepdims=True) + 1e-6
        return [probabilities, tf.cast(verdict, tf.int32), heat, tf.cast(reason, tf.int32)]

    side = None if form.resizes else card.size
    spec = tf.TensorSpec((form.batch, side, side, 3), tf.uint8, input_name(card, form))
    graph = frozen(answer, spec)
    return tf.function(
        lambda photos: dict(zip(OUTPUTS, graph(photos), strict=True)), input_signature=[spec], autograph=False
    )
