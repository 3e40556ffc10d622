"""The training loop: Keras's `fit`, an epoch at a time, saved every minute."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import keras
import numpy as np
from keras import ops

from plant_disease.errors import UserError
from plant_disease.models.store import arrays, assign
from plant_disease.progress import log, track
from plant_disease.training.batches import Batches, TrainingBatches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.engine import Engine
from plant_disease.training.recipes import Recipe

SAVE_SECONDS = 60
LONG_SECONDS = 15 * 60


def accuracy(targets: Any, logits: Any) -> Any:
    return ops.cast(ops.equal(ops.argmax(targets[:, 0], -1), ops.argmax(logits, -1)), "float32")


def compile_for(model: keras.Model, recipe: Recipe, rate: float, steps: int, engine: Engine) -> None:
    def loss(targets: Any, logits: Any) -> Any:
        shares, offsets = targets[:, 0], targets[:, 1]
        allowed = ops.cast(offsets == 0, "float32")
        shares = (1 - recipe.smoothing) * shares + recipe.smoothing * allowed / ops.sum(allowed, -1, keepdims=True)
        if recipe.loss == "focal":
            return keras.losses.categorical_focal_crossentropy(shares, logits + offsets, 0.25, 2.0, from_logits=True)
        return ops.categorical_crossentropy(shares, logits + offsets, from_logits=True)

    warmup = steps // 20 + 1
    cosine = keras.optimizers.schedules.CosineDecay(
        rate / 20, max(steps - warmup, 1), warmup_target=rate, warmup_steps=warmup
    )
    optimizer = keras.optimizers.Adam(cosine if recipe.cosine else rate, weight_decay=recipe.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    xla = keras.backend.backend() == "jax" or (
        engine.gpu and engine.devices == 1 and keras.backend.backend() == "tensorflow"
    )
    model.compile(optimizer, loss, weighted_metrics=[accuracy], jit_compile=xla)
    model.optimizer.build(model.trainable_variables)


def best_epoch(history: list[dict[str, float]]) -> int:
    return max(range(len(history)), key=lambda i: (round(history[i]["val_accuracy"], 6), -history[i]["val_loss"]))


class Run(keras.callbacks.Callback):
    """Trains `trainer`, a compiled graph over the variables of `network`."""

    def __init__(self, network: keras.Model, trainer: keras.Model, checkpoint: Checkpoint, engine: Engine) -> None:
        super().__init__()
        self.network, self.checkpoint, self.engine = network, checkpoint, engine
        adam = getattr(trainer.optimizer, "inner_optimizer", trainer.optimizer)  # Without a GPU's loss scale.
        own = {id(variable) for variable in network.weights}
        self.extras = [v for v in trainer.trainable_variables if id(v) not in own] + adam.variables
        self.set_model(trainer)
        self.progress = Progress(hardware=engine.describe())
        if checkpoint.has(STATE):
            stored, self.progress = checkpoint.load(STATE)
            assign(network, stored)
            for i, variable in enumerate(self.extras):
                variable.assign(stored[f"extra/{i}"])
            log.info(f"Resuming at step {self.progress.step:,}.")

    def fit(self, train: TrainingBatches, val: Batches) -> Progress:
        recipe, progress = train.recipe, self.progress
        self.total, self.batch = recipe.epochs * train.steps, train.batch
        self.times: list[float] = []
        self.bar: Iterator[int] = iter(track(range(progress.step, self.total), "Training", self.total - progress.step))
        self.saved = self.clock = time.monotonic()
        for epoch in range(len(progress.history), recipe.epochs):
            if epoch and recipe.patience and epoch - 1 - best_epoch(progress.history) >= recipe.patience:
                log.info(f"Stopping early: no better validation score in {recipe.patience} epochs.")
                break
            train.start_epoch(epoch)
            self.epoch_end = (epoch + 1) * train.steps
            batches = self.engine.feed(train, range(progress.step - epoch * train.steps, train.steps))
            fitted = self.model.fit(batches, callbacks=[self], shuffle=False, verbose=0).history
            checked = self.model.evaluate(self.engine.feed(val, range(val.steps)), verbose=0, return_dict=True)
            row = {name: float(fitted[name][0]) for name in checked} | {
                f"val_{k}": float(v) for k, v in checked.items()
            }
            if not np.isfinite(row["loss"]):
                raise UserError("the loss is no longer a number; start again with a lower learning_rate in the recipe")
            progress.history.append({"epoch": epoch + 1, **row})
            if best_epoch(progress.history) == epoch:
                self.save(BEST)
            self.save(STATE)
            scores = f"loss {row['loss']:.3f}, accuracy {row['accuracy']:.1%}, validation {row['val_accuracy']:.1%}"
            left = duration(progress.seconds / progress.step * (self.total - progress.step))
            log.info(f"Epoch {epoch + 1}/{recipe.epochs}: {scores}; {left} left")
        self.bar = iter(())
        return progress

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.progress.step += 1
        next(self.bar, None)
        now = time.monotonic()
        if len(self.times) < 4:
            self.times.append(now)
            if len(self.times) == 4:
                self.forecast((now - self.times[0]) / 3)
        if now - self.saved > SAVE_SECONDS and self.progress.step < self.epoch_end:
            self.save(STATE)

    def forecast(self, step_seconds: float) -> None:
        left = step_seconds * (self.total - self.progress.step)
        log.info(f"{self.batch / step_seconds:.1f} photos/s on {self.engine.describe()}: about {duration(left)} to go.")
        if left > LONG_SECONDS and not self.engine.gpu:
            log.warning(
                "That is long. Quicker: --head-only (minutes), fewer --epochs, or a GPU. "
                "Ctrl-C loses at most a minute: --resume goes on from there."
            )

    def save(self, name: str) -> None:
        self.saved = time.monotonic()
        self.progress.seconds += self.saved - self.clock
        self.clock = self.saved
        if self.model and self.engine.host == 0:  # Reading `model` brings JAX's latest values into the variables.
            extras = {
                f"extra/{i}": np.array(variable.numpy()) for i, variable in enumerate(self.extras) if name == STATE
            }
            self.checkpoint.save(name, arrays(self.network) | extras, self.progress)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
