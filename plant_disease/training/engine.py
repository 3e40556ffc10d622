"""What differs between Keras's backends: devices, precision, and how batches are fed."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import keras

from plant_disease.errors import UserError
from plant_disease.evaluation.complexity import map_values
from plant_disease.models.rewire import KERAS_KERNELS, Kernels
from plant_disease.parallel import CORES
from plant_disease.training.batches import Batches

# What a step may keep of its feature maps on a CPU. Gradients and TensorFlow's allocator take as much again.
STEP_BYTES = 1.6e9


@dataclass(frozen=True)
class Engine:
    gpu: bool
    devices: int
    policy: str
    every_device: Callable[[], AbstractContextManager[Any]]
    kernels: Kernels = KERAS_KERNELS
    host: int = 0
    hosts: int = 1

    @property
    def xla(self) -> bool:
        return keras.backend.backend() == "jax" or (self.gpu and self.devices == 1)

    def describe(self) -> str:
        where = ("GPU" if self.gpu else f"{CORES} CPU core{'s' * (CORES > 1)}") + f", {self.devices} devices" * (
            self.devices > 1
        )
        how = f"{keras.backend.backend()}, {self.policy.removeprefix('mixed_')}"
        return f"{where}, {how}" + (f", {self.hosts} hosts" if self.hosts > 1 else "")

    @contextmanager
    def precision(self) -> Iterator[None]:
        """Models built in here compute in the quickest precision that trains soundly on this hardware."""
        keras.config.set_dtype_policy(self.policy)
        try:
            yield
        finally:
            keras.config.set_dtype_policy("float32")

    def spread(self) -> AbstractContextManager[Any]:
        """Models built in here use every device."""
        return self.every_device() if self.devices > 1 else nullcontext()

    def pieces(self, network: keras.Model, batch: int) -> int:
        """The fewest equal parts of a batch whose feature maps fit in a CPU's memory."""
        if self.kernels is KERAS_KERNELS:
            return 1
        photo = map_values(network) * (4 if self.policy == "float32" else 2)
        counts = [count for count in range(1, max(batch // 2, 1) + 1) if batch % count == 0]
        return next((count for count in counts if photo * batch / count <= STEP_BYTES), counts[-1])

    def feed(self, batches: Batches, steps: range) -> Any:
        if batches.batch % self.devices:
            raise UserError(f"the batch ({batches.batch}) must be a multiple of the number of devices ({self.devices})")
        share = batches.batch // self.hosts
        part = slice(self.host * share, (self.host + 1) * share)
        if keras.backend.backend() == "tensorflow":
            return tf_feeder(batches, steps, part)
        from plant_disease.training.feeder import Feeder

        return Feeder(batches, steps, part)


def tf_feeder(batches: Batches, steps: range, part: slice) -> Any:
    import tensorflow as tf

    size, count = batches.card.size, batches.batch
    shapes = (count, size, size, 3), (count, batches.target_rows, len(batches.card.classes)), (count,)

    def load(step: Any) -> tuple[Any, ...]:
        loaded = tf.numpy_function(lambda number: batches.get(int(number), part), [step], [tf.float32] * 3)
        return tuple(tf.ensure_shape(one, shape) for one, shape in zip(loaded, shapes, strict=True))

    return tf.data.Dataset.range(steps.start, steps.stop).map(load, num_parallel_calls=CORES).prefetch(2)


def cpu_policy() -> str:
    """Without the processor's own instructions for it, bfloat16 is slower than float32."""
    flags = Path("/proc/cpuinfo")
    return "mixed_bfloat16" if flags.is_file() and re.search("avx512_bf16|amx_bf16", flags.read_text()) else "float32"


def gpu_policy(generation: int, devices: int) -> str:
    """For TensorFlow, by the oldest GPU's compute capability.

    float16 needs loss scaling, and Keras's corrupts the weights under MirroredStrategy. bfloat16 needs none.
    """
    if generation >= 8:
        return "mixed_bfloat16"
    return "mixed_float16" if devices == 1 else "float32"


def tensorflow_engine() -> Engine:
    import tensorflow as tf

    from plant_disease.training.cpu_layers import CPU_KERNELS

    names = [device.name for device in tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")]
    strategy = cache(lambda: tf.distribute.MirroredStrategy(names))  # A second one's reductions would clash with it.
    engine = partial(Engine, "GPU" in names[0], len(names), every_device=lambda: strategy().scope())
    if gpus := tf.config.get_visible_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        generations = [detail.get("compute_capability", (0,))[0] for detail in details]
        return engine(policy=gpu_policy(min(generations), len(names)))
    return engine(policy=cpu_policy(), kernels=CPU_KERNELS) if len(names) == 1 else engine(policy="float32")


@cache
def find_engine() -> Engine:
    """Every device that the backend sees."""
    if keras.backend.backend() == "tensorflow":
        return tensorflow_engine()
    if keras.backend.backend() != "jax":
        raise UserError(f"KERAS_BACKEND must be tensorflow or jax; it is {keras.backend.backend()}")
    import jax

    if os.environ.get("KERAS_DISTRIBUTION_JOB_ADDRESSES"):
        keras.distribution.initialize()
    gpu = jax.default_backend() != "cpu"
    return Engine(
        gpu,
        jax.device_count(),
        "mixed_bfloat16" if gpu else "float32",
        lambda: keras.distribution.DataParallel(auto_shard_dataset=False).scope(),
        host=jax.process_index(),
        hosts=jax.process_count(),
    )
