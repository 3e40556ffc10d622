"""The comparison networks of Mob-Res's Table 1, within and across the two data sets. HFA-Net's are in robustness.py.

    make baselines [A=... B=...]

Cost: about 4 minutes on two cores (quick: a last layer on frozen ImageNet features); a day on a GPU (paper).
"""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from experiments.common import budgets
from experiments.common.domains import domains, shared_test, two_sets
from experiments.common.learn import fewer, last_layer, learn, side
from experiments.common.results import Row, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease.errors import WeightsError
from plant_disease.training.recipes import RECIPES

TABLE = "Mob-Res Table 1, comparison networks"
QUICK_SIZE = 128


def hits(setting: Setting, preset: str, a: pd.DataFrame, b: pd.DataFrame) -> dict[str, list[bool]]:
    found: dict[str, list[bool]] = {}
    for name, across, own, other in (("A", "AB", a, b), ("B", "BA", b, a)):
        model = (
            last_layer(setting, own, preset, QUICK_SIZE)
            if setting.quick
            else learn(setting, own, preset, RECIPES["mobres-paper"])
        )
        found |= {name: model.right(side(own, "test")).tolist(), across: model.right(shared_test(other, own)).tolist()}
    return found


def baselines(setting: Setting, first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Row]:
    a, b = domains(first, second, QUICK_SIZE if setting.quick else 224, setting.seed)
    if setting.quick:
        a, b = (fewer(part, setting.seed, train=50, val=8, test=20) for part in (a, b))
        yield method(
            TABLE, f"Quick budget: a last layer on frozen ImageNet features at {QUICK_SIZE} px, 50 photos a class."
        )
    for name, preset in budgets.MOBRES_RIVALS.items():
        try:
            found = setting.once(partial(hits, setting, preset, a, b), preset)
            yield from (share(TABLE, name, column, right) for column, right in found.items())
        except WeightsError as error:
            yield not_run(TABLE, name, str(error))
    yield from (not_run(TABLE, name, budgets.NO_LIBRARY) for name in budgets.ABSENT)


if __name__ == "__main__":
    run("baselines", baselines, two_sets)
