"""Times one training loop in a process of its own, and writes its rate to a file."""

import json
import os
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from plant_disease.diagnosis.card import Card
from plant_disease.models.networks import preset_card
from plant_disease.training.recipes import RECIPES

OURS, KERAS, TORCH, TORCH_HALF = "ours", "plain Keras", "PyTorch float32", "PyTorch bfloat16"


def step_of(loop: str, card: Card, batch: int) -> Callable[[], object]:
    os.environ["KERAS_BACKEND"] = "tensorflow" if loop in (OURS, KERAS) else "torch"
    import keras

    from plant_disease.models.store import build

    if loop in (TORCH, TORCH_HALF):
        from experiments.common.torch_loop import torch_step

        return torch_step(build(card), batch, loop == TORCH_HALF)
    photos, labels = np.random.default_rng(0).random((batch, card.size, card.size, 3), np.float32), np.arange(batch) % 2
    if loop == KERAS:
        network = build(card)
        network.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        return partial(network.train_on_batch, photos, labels)
    from plant_disease.training.engine import find_engine
    from plant_disease.training.network import trainer_for

    engine, recipe = find_engine(), RECIPES["mobres-paper"].changed(batch=batch)
    with engine.precision():
        trainer = trainer_for(build(card), card, recipe, False, None, engine)
        trainer.prepare(recipe, 1e-3, 100, engine)
    targets = np.zeros((batch, 2, len(card.classes)), np.float32)
    targets[np.arange(batch), 0, labels] = 1
    return partial(trainer.train_on_batch, photos, targets, np.ones(batch, np.float32))


def rate(loop: str, preset: str, batch: int, size: int) -> float:
    """Photos a second, in the quickest of three steps after two to warm up."""
    step = step_of(loop, preset_card(preset, [str(i) for i in range(38)], size=size), batch)
    return batch / min(timeit.repeat(step, number=1, repeat=5)[2:])


if __name__ == "__main__":
    out, loop, preset, batch, size = sys.argv[1:]
    Path(out).write_text(json.dumps(rate(loop, preset, int(batch), int(size))))
