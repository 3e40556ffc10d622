"""The training loop: Keras's `fit`, an epoch at a time, saved every minute."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import keras
import numpy as np

from plant_disease.errors import UserError
from plant_disease.models.store import arrays, assign
from plant_disease.progress import log, track
from plant_disease.training.batches import Batches, TrainingBatches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint, Progress
from plant_disease.training.engine import Engine

SAVE_SECONDS = 60


def best_epoch(history: list[dict[str, float]]) -> int:
    return max(range(len(history)), key=lambda i: (round(history[i]["val_accuracy"], 6), -history[i]["val_loss"]))


class Run(keras.callbacks.Callback):
    """Trains `trainer`, a compiled graph over the variables of `network`."""

    def __init__(self, network: keras.Model, trainer: keras.Model, checkpoint: Checkpoint, engine: Engine) -> None:
        super().__init__()
        self.network, self.checkpoint, self.engine = network, checkpoint, engine
        optimizer = getattr(trainer.optimizer, "inner_optimizer", trainer.optimizer)  # Without a GPU's loss scale.
        own = {id(variable) for variable in network.weights}
        self.extras = [v for v in trainer.trainable_variables if id(v) not in own] + optimizer.variables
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
        self.total, self.batch = recipe.length.epochs * train.steps, train.batch
        self.times: list[float] = []
        self.bar: Iterator[int] = iter(track(range(progress.step, self.total), "Training", self.total - progress.step))
        self.saved = self.clock = time.monotonic()
        for epoch in range(len(progress.history), recipe.length.epochs):
            if epoch and recipe.length.patience and epoch - 1 - best_epoch(progress.history) >= recipe.length.patience:
                log.info(f"Stopping early: no better validation score in {recipe.length.patience} epochs.")
                break
            train.start_epoch(epoch)
            self.epoch_end = (epoch + 1) * train.steps
            batches = self.engine.feed(train, range(progress.step - epoch * train.steps, train.steps))
            fitted = self.model.fit(batches, callbacks=[self], shuffle=False, verbose=0).history
            checked = self.model.evaluate(self.engine.feed(val, range(val.steps)), verbose=0, return_dict=True)
            row = {name: float(fitted[name][0]) for name in checked} | {
                f"val_{k}": float(v) for k, v in checked.items()
            }
            self.require_finite(list(row.values()))
            progress.history.append({"epoch": epoch + 1, **row})
            if best_epoch(progress.history) == epoch:
                self.save(BEST)
            self.save(STATE)
            scores = f"loss {row['loss']:.3f}, accuracy {row['accuracy']:.1%}, validation {row['val_accuracy']:.1%}"
            left = duration(progress.seconds / progress.step * (self.total - progress.step))
            log.info(f"Epoch {epoch + 1}/{recipe.length.epochs}: {scores}; {left} left")
        self.bar = iter(())
        return progress

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.require_finite(logs["loss"])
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

    def require_finite(self, *values: Any) -> None:
        if not all(np.isfinite(value).all() for value in values):
            kept = f"{self.checkpoint.path} keeps the last good weights. " * self.checkpoint.has(STATE)
            raise UserError(
                f"the loss or the weights stopped being numbers at step {self.progress.step + 1:,}. {kept}"
                "Start again with a lower learning_rate in the recipe"
            )

    def state(self) -> dict[str, np.ndarray]:
        return arrays(self.network) | {f"extra/{i}": np.array(extra.numpy()) for i, extra in enumerate(self.extras)}

    def save(self, name: str) -> None:
        self.saved = time.monotonic()
        self.progress.seconds += self.saved - self.clock
        self.clock = self.saved
        if self.model and self.engine.host == 0:  # Reading `model` brings JAX's latest values into the variables.
            values = self.state() if name == STATE else arrays(self.network)
            self.require_finite(*values.values())
            self.checkpoint.save(name, values, self.progress)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
