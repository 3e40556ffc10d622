"""The graph that every export holds: uint8 photos in; probabilities, verdict and heat map out.

It answers for every crop that could be named, rather than take one as an input: LiteRT has no optional inputs, and
ONNX Runtime's JavaScript cannot feed one. An app can then also change the crop without another pass.
"""

from types import SimpleNamespace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.diagnosis.quality import measures
from plant_disease.diagnosis.regions import blemishes, region_features
from plant_disease.diagnosis.verdict import Judge
from plant_disease.explain.focus import cell_of, discoloured, focused
from plant_disease.export import Format
from plant_disease.export.convert import frozen
from plant_disease.export.metadata import crop_rows, input_name
from plant_disease.export.preprocess import iace, whole

OUTPUTS = (
    *("probabilities", "verdict", "heatmap", "reason", "flaw"),
    *("crop_probabilities", "crop_verdict", "crop_heatmap", "crop_reason"),
)
COARSER = 4  # Each crop's heat map is this much smaller than the photo's side, so that all of them cost little.
# NumPy's names for the operations of diagnosis. keras.ops would add some that LiteRT and ONNX lack.
TF = SimpleNamespace(
    sum=tf.reduce_sum,
    max=tf.reduce_max,
    mean=tf.reduce_mean,
    take=tf.gather,
    concatenate=tf.concat,
    asarray=tf.cast,
    **{name: getattr(tf, name) for name in ("einsum", "exp", "sqrt", "square", "maximum", "minimum", "ones_like")},
    **{name: getattr(tf, name) for name in ("argmax", "where", "logical_and", "logical_or", "reshape")},
)


def squash(photos: Any, size: int) -> Any:
    """As Pillow does it: the width first, rounding after each pass."""
    narrow = whole(tf.image.resize(photos, (tf.shape(photos)[1], size), antialias=True))
    return whole(tf.image.resize(narrow, (size, size), antialias=True))


def heat_maps(parts: list[Any], side: int, tint: Any, sick: Any) -> Any:
    """Each path's [batch, height, width, maps] to their focused sum as [batch, maps, side, side], from 0 to 1."""
    heat = tf.transpose(tf.nn.relu(tf.add_n([tf.image.resize(part, (side, side)) for part in parts])), (0, 3, 1, 2))
    heat = focused(heat, tf.transpose(tf.image.resize(tint, (side, side)), (0, 3, 1, 2)) * sick[..., None, None], TF)
    return heat / (tf.reduce_max(heat, (2, 3), keepdims=True) + 1e-6)


def evidence(grids: list[Any], weights: Any) -> list[Any]:
    """Grad-CAM on each path's grid, for the head's `weights` of some classes: [batch, classes, features]."""
    parts = []
    for grid, own in zip(grids, tf.split(weights, [grid.shape[-1] for grid in grids], 2), strict=True):
        _, height, width, depth = grid.shape
        cells = tf.matmul(tf.reshape(grid, (-1, height * width, depth)), own, transpose_b=True)
        parts.append(tf.reshape(cells, (-1, height, width, own.shape[1])))
    return parts


def serving_function(folder: ModelFolder, body: keras.Model, form: Format) -> Any:
    card, head, judge = folder.card, folder.head, Judge(folder.card)
    crops = crop_rows(card)

    def answer(photos: Any) -> list[Any]:
        x = tf.cast(photos, tf.float32)
        x = squash(x, card.size) if form.resizes else x
        x = iace(x, card.size) if form.applies_iace and card.iace else x
        grids = tf.nest.flatten(body(x * (1 / 255), training=False))
        features = tf.concat([tf.reduce_mean(grid, (1, 2)) for grid in grids], 1)
        probabilities = head.probabilities(head.logits(features, TF), TF)
        shape = tf.cast(tf.shape(photos)[1:3] if form.resizes else (card.size, card.size), tf.float32)
        measured = measures(x, shape, card.iace, TF)
        flaw: Any = 0
        for number, short in reversed(list(enumerate(judge.flaws(measured), 1))):  # The first is the one to tell.
            flaw = tf.where(short, number, flaw)
        each = tf.stack([judge.within(probabilities, crop, TF) for crop in crops], 1)
        blemish = blemishes(head, judge, head.logits(region_features(grids, TF), TF), TF)
        novelty, flaws, blemish = (
            tf.reshape(tf.tile(value[:, None], (1, len(crops))), (-1,))
            for value in (judge.strangeness(probabilities, head.novelty(features, TF), TF), flaw, blemish)
        )
        verdict, reason = (
            tf.reshape(value, (-1, len(crops)))
            for value in judge.rule(tf.reshape(each, (-1, len(card.classes))), novelty, flaws > 0, blemish, TF)
        )
        parts = evidence(grids, tf.gather(np.ascontiguousarray(head.kernel.T), tf.argmax(each, 2)))
        tint = discoloured(tf.nn.avg_pool2d(x * (1 / 255), cell_of(card.size), cell_of(card.size), "VALID"), TF)[
            ..., None
        ]
        sick = tf.gather(judge.sick.astype(np.float32), tf.argmax(each, 2))
        heat = heat_maps([part[..., :1] for part in parts], card.size, tint, sick[:, :1])[:, 0]
        coarse = heat_maps(parts, card.size // COARSER, tint, sick)
        return [probabilities, verdict[:, 0], heat, reason[:, 0], flaw, each, verdict, coarse, reason]

    side = None if form.resizes else card.size
    spec = tf.TensorSpec((form.batch, side, side, 3), tf.uint8, input_name(card, form))
    graph = frozen(answer, spec)
    return tf.function(
        lambda photos: dict(zip(OUTPUTS, graph(photos), strict=True)), input_signature=[spec], autograph=False
    )
