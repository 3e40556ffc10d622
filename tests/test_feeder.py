"""The processes that make JAX's batches."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from plant_disease.datasets.cache import cached
from plant_disease.datasets.scan import scan
from plant_disease.models.networks import preset_card
from plant_disease.training.batches import TrainingBatches
from plant_disease.training.feeder import Feeder
from plant_disease.training.recipes import RECIPES

KILLED = """
import os, loky
from plant_disease.training.worker import follow
pool = loky.get_reusable_executor(1, timeout=600, initializer=follow, initargs=(os.getpid(),))
print(pool.submit(os.getpid).result(), flush=True)
os._exit(0)
"""


def test_other_processes_make_the_same_batches_and_leave_no_files(classes):
    photos = cached(scan([classes]), 32)
    card = preset_card("hfanet", photos.classes, size=32)
    batches = TrainingBatches(photos, card, RECIPES["field"].changed(batch=8, epoch_photos=32), 0)
    for epoch in (0, 1):
        batches.start_epoch(epoch)
        feeder = Feeder(batches, range(1, 4), slice(4, 8))
        for index, step in enumerate(range(1, 4)):
            for got, wanted in zip(feeder[index], batches.get(step, slice(4, 8)), strict=True):
                assert np.array_equal(got, wanted)
        assert not list(Path(feeder.folder.name).glob("*.npy"))


def test_workers_end_with_a_run_that_is_killed():
    """They share its output, so that closes only when they are gone."""
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, text=True, timeout=120)
    assert done.stdout.strip().isdigit(), done.stderr
