"""What a feeder's processes run. They import no Keras."""

import os
import pickle
import threading
import time
from functools import lru_cache
from pathlib import Path

import numpy as np

from plant_disease.training.batches import Batches

PLAN = "batches.pickle"


def follow(parent: int) -> None:
    """End when the run does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@lru_cache(1)
def planned(folder: str) -> Batches:
    return pickle.loads(Path(folder, PLAN).read_bytes())


def make(folder: str, step: int, part: slice) -> tuple[Path, np.ndarray, np.ndarray]:
    pixels, targets, weights = planned(folder).unscaled(step, part)
    np.save(path := Path(folder, f"{os.urandom(8).hex()}.npy"), pixels)
    return path, targets, weights
