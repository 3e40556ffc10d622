"""The graph that a run steps through, with its loss."""

from typing import Any

import keras
from keras import ops

from plant_disease.training.engine import Engine
from plant_disease.training.optimizers import optimizer_for
from plant_disease.training.recipe import Recipe


def accuracy(targets: Any, logits: Any) -> Any:
    return ops.cast(ops.equal(ops.argmax(targets[:, 0], -1), ops.argmax(logits, -1)), "float32")


def photo_losses(targets: Any, logits: Any, recipe: Recipe) -> Any:
    shares, offsets = targets[:, 0], targets[:, 1]
    allowed = ops.cast(offsets == 0, "float32")
    shares = (1 - recipe.objective.smoothing) * shares + recipe.objective.smoothing * allowed / ops.sum(
        allowed, -1, keepdims=True
    )
    if recipe.objective.loss == "focal":
        return keras.losses.categorical_focal_crossentropy(shares, logits + offsets, 0.25, 2.0, from_logits=True)
    return ops.categorical_crossentropy(shares, logits + offsets, from_logits=True)


class Trainer(keras.Model):
    def __init__(self, network: keras.Model) -> None:
        super().__init__(dtype="float32")  # Or Keras would round the photos before the network has scaled them.
        self.network, self.built, self.pieces = network, True, 1

    def call(self, photos: Any, training: bool = False) -> Any:
        return self.network(photos, training=training)

    def prepare(self, recipe: Recipe, rate: float, steps: int, engine: Engine) -> None:
        def loss(targets: Any, logits: Any) -> Any:
            return photo_losses(targets, logits, recipe)

        self.pieces = engine.pieces(self.network, recipe.length.batch)
        self.compile(optimizer_for(recipe, rate, steps), loss, weighted_metrics=[accuracy], jit_compile=engine.xla)
        self.optimizer.build(self.trainable_variables)

    def train_step(self, *given: Any) -> Any:
        """A batch too large for memory goes through in pieces, and their mean gradient makes one update."""
        if self.pieces == 1:
            return super().train_step(*given)
        import tensorflow as tf

        parts = [tf.reshape(part, (self.pieces, -1, *part.shape[1:])) for part in given[0]]
        weights = self.trainable_weights

        def add_piece(number: Any, sums: list[Any]) -> tuple[Any, list[Any]]:
            photos, targets, shares = (part[number] for part in parts)
            with tf.GradientTape() as tape:
                answers = self(photos, training=True)
                loss = self.compute_loss(photos, targets, answers, shares)
            self.metrics[0].update_state(loss)
            self.compute_metrics(photos, targets, answers, shares)
            gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
            return number + 1, [total + one / self.pieces for total, one in zip(sums, gradients, strict=True)]

        start = 0, [tf.zeros(weight.shape) for weight in weights]
        _, sums = tf.while_loop(lambda number, _: number < self.pieces, add_piece, start, parallel_iterations=1)
        self.optimizer.apply(sums, weights)
        return self.get_metrics_result()
