"""Batches for JAX, made in other processes: threads share one interpreter, and a GPU would wait for them."""

import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import loky
import numpy as np

from plant_disease.diagnosis.runner import LEVEL
from plant_disease.parallel import CORES, ordered_map
from plant_disease.training.batches import Batch, Batches
from plant_disease.training.worker import PLAN, follow, make

ONE_THREAD = dict.fromkeys(("OPENCV_FOR_THREADS_NUM", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
IDLE_SECONDS = 600  # Workers outlast XLA's compiling.


class Feeder(keras.utils.PyDataset):
    """To be read in order. Pixels stay bytes until they are on the device, and pass through files, not a pipe."""

    def __init__(self, batches: Batches, steps: range, part: slice) -> None:
        super().__init__()
        self.steps, self.part = steps, part
        self.folder = TemporaryDirectory(prefix="plant-disease-", ignore_cleanup_errors=True)
        Path(self.folder.name, PLAN).write_bytes(pickle.dumps(batches))
        self.pool = loky.get_reusable_executor(
            CORES, timeout=IDLE_SECONDS, initializer=follow, initargs=(os.getpid(),), env=ONE_THREAD
        )
        self.made: Iterator[Batch] = iter(())

    def __len__(self) -> int:
        return len(self.steps)

    def fetch(self, step: int) -> Batch:
        path, targets, weights = self.pool.submit(make, self.folder.name, step, self.part).result()
        pixels = np.load(path)
        path.unlink()
        return pixels, targets, weights

    def __getitem__(self, index: int) -> Batch:
        if not index:
            self.made = ordered_map(self.fetch, self.steps, ahead=2)
        pixels, targets, weights = next(self.made)
        return keras.ops.multiply(keras.ops.convert_to_tensor(pixels), LEVEL), targets, weights
