"""HFA-Net's Table 10: parameters, GFLOPs and latency, at 14 classes, with our other networks beside them.

    make complexity

Cost: under a minute. Needs no photos. Expect 2.88 M parameters and 16.3 GFLOPs for HFA-Net.
"""

import timeit
from collections.abc import Iterator
from functools import partial

import keras
import numpy as np

from experiments.common import budgets
from experiments.common.results import Row, hardware, mean, method
from experiments.common.setting import Setting, run
from plant_disease.evaluation.complexity import gflops
from plant_disease.labels.names import plantvillagedoc
from plant_disease.models.networks import preset_card
from plant_disease.models.store import build
from plant_disease.training.plan import has_gpu

TABLE = "HFA-Net Table 10"
NETWORKS = {
    "HFA-Net": "hfanet",
    **budgets.HFA_RIVALS,
    "Mob-Res": "mobres",
    "mobres-field": "mobres-field",
    "DINOv2-base": "dinov2",
}


def measure(preset: str, repeats: int) -> tuple[int, float, list[float]]:
    keras.utils.clear_session()
    model = build(preset_card(preset, plantvillagedoc()))
    one_pass = partial(model.predict_on_batch, np.zeros((1, *model.input_shape[1:]), np.float32))
    return model.count_params(), gflops(model), timeit.repeat(one_pass, number=1, repeat=repeats + 2)[2:]


def complexity(setting: Setting) -> Iterator[Row]:
    for name, preset in NETWORKS.items():
        parameters, operations, seconds = setting.once(
            partial(measure, preset, 10 if setting.small else 100), preset, hardware(has_gpu())
        )
        yield Row(TABLE, name, "parameters (M)", parameters / 1e6)
        yield Row(TABLE, name, "GFLOPs", operations)
        yield mean(TABLE, name, "latency (ms)", 1000 * np.array(seconds))._replace(photos=None)
    yield method(
        TABLE,
        "Latency is one photo through Keras's `predict_on_batch`, warm; the paper's is on a GPU. "
        "Mob-Res's paper counts 38 classes.",
    )


def main() -> None:
    run("complexity", complexity)


if __name__ == "__main__":
    main()
