"""What differs between Keras's backends: devices, precision, and how batches are fed."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import keras

from plant_disease.errors import UserError
from plant_disease.parallel import CORES
from plant_disease.training.batches import Batch, Batches


@dataclass(frozen=True)
class Engine:
    gpu: bool
    devices: int
    spread: Callable[[], AbstractContextManager[Any]]
    host: int = 0
    hosts: int = 1

    def describe(self) -> str:
        where = ("GPU" if self.gpu else f"{CORES} CPU cores") + f", {self.devices} devices" * (self.devices > 1)
        return f"{where}, {keras.backend.backend()}" + (f", {self.hosts} hosts" if self.hosts > 1 else "")

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Models built in here use every device, and mixed precision on a GPU."""
        mixed = "mixed_float16" if keras.backend.backend() == "tensorflow" else "mixed_bfloat16"
        keras.config.set_dtype_policy(mixed if self.gpu else "float32")
        try:
            with self.spread() if self.devices > 1 else nullcontext():
                yield
        finally:
            keras.config.set_dtype_policy("float32")

    def feed(self, batches: Batches, steps: range) -> Any:
        if batches.batch % self.devices:
            raise UserError(f"the batch ({batches.batch}) must be a multiple of the number of devices ({self.devices})")
        share = batches.batch // self.hosts
        part = slice(self.host * share, (self.host + 1) * share)
        return (tf_feeder if keras.backend.backend() == "tensorflow" else Feeder)(batches, steps, part)


class Feeder(keras.utils.PyDataset):
    def __init__(self, batches: Batches, steps: range, part: slice) -> None:
        super().__init__(workers=CORES, max_queue_size=CORES + 2)
        self.batches, self.steps, self.part = batches, steps, part

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> Batch:
        return self.batches.get(self.steps[index], self.part)


def tf_feeder(batches: Batches, steps: range, part: slice) -> Any:
    import tensorflow as tf

    size, count = batches.card.size, batches.batch
    shapes = (count, size, size, 3), (count, 2, len(batches.card.classes)), (count,)

    def load(step: Any) -> tuple[Any, ...]:
        loaded = tf.numpy_function(lambda number: batches.get(int(number), part), [step], [tf.float32] * 3)
        return tuple(map(tf.ensure_shape, loaded, shapes))

    return tf.data.Dataset.range(steps.start, steps.stop).map(load, num_parallel_calls=CORES).prefetch(2)


@cache
def find_engine() -> Engine:
    """Every device that the backend sees."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        names = [
            device.name for device in tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        ]
        return Engine("GPU" in names[0], len(names), lambda: tf.distribute.MirroredStrategy(names).scope())
    if keras.backend.backend() != "jax":
        raise UserError(f"KERAS_BACKEND must be tensorflow or jax; it is {keras.backend.backend()}")
    import jax

    if os.environ.get("KERAS_DISTRIBUTION_JOB_ADDRESSES"):
        keras.distribution.initialize()
    return Engine(
        jax.default_backend() != "cpu",
        jax.device_count(),
        lambda: keras.distribution.DataParallel(auto_shard_dataset=False).scope(),
        jax.process_index(),
        jax.process_count(),
    )
