"""Mob-Res's Table 1: eight runs within and across two data sets, and the cross-domain validation rate (CDVR).

    make cdvr [A=... B=...]

Cost: about 6 minutes on two cores (quick); hours on a GPU (paper). Expect a CDVR far under the paper's 95%.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.common import budgets
from experiments.common.domains import domains, joined, shared_test, two_sets
from experiments.common.learn import fewer, side
from experiments.common.results import Row, method, not_run, share
from experiments.common.setting import Setting, run

TABLE = "Mob-Res Table 1"
AVERAGES = {"A average": ("A", "BAf", "(A+B)Af"), "B average": ("B", "ABf", "(A+B)Bf"), "CDVR average": ("AB", "BA")}


def average(name: str, rows: list[Row]) -> Row:
    """The mean of the runs, between the means of their intervals' ends."""
    if any(row.value is None for row in rows):
        return not_run(TABLE, name, "no photos to score", rows[0].column)
    return Row(TABLE, name, rows[0].column, *np.array([(r.value, r.low, r.high) for r in rows]).mean(0).tolist())


def cdvr(setting: Setting, first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Row]:
    a, b = domains(first, second, budgets.MOBRES_QUICK_SIZE if setting.quick else 128, setting.seed)
    if setting.quick:
        a, b = (fewer(part, setting.seed, val=10) for part in (a, b))
    on_a, on_b, on_both = (budgets.mobres_run(setting, part) for part in (a, b, joined(a, b)))
    runs = {
        "A": (on_a, side(a, "test")),
        "BAf": (budgets.mobres_run(setting, a, on_b), side(a, "test")),
        "(A+B)Af": (budgets.mobres_run(setting, a, on_both), side(a, "test")),
        "B": (on_b, side(b, "test")),
        "ABf": (budgets.mobres_run(setting, b, on_a), side(b, "test")),
        "(A+B)Bf": (budgets.mobres_run(setting, b, on_both), side(b, "test")),
        "AB": (on_a, shared_test(b, a)),
        "BA": (on_b, shared_test(a, b)),
    }
    right = {name: model.right(test) if len(test) else np.zeros(0, bool) for name, (model, test) in runs.items()}
    for title, names in AVERAGES.items():
        rows = [share(TABLE, name, "top-1", right[name]) for name in names]
        clean = [share(TABLE, name, "top-1 without overlap", right[name][~runs[name][1].overlap]) for name in names]
        yield from (*rows, average(title, rows), *clean, average(title, clean))
    for name, own, other in (("A", a, b), ("B", b, a)):
        left_out = len(side(own, "test")) - len(shared_test(own, other))
        yield method(
            TABLE,
            f"Set {name} is {', '.join(own.dataset.unique())}: {own.overlap.sum():,} of the {len(own):,} photos used "
            f"are in the other set too. CDVR leaves out {left_out:,} test photos, of classes that the other lacks.",
        )
    yield method(
        TABLE,
        "The overlap is a lower bound: crops and odd angles escape it. "
        "The paper's A is Plant Disease Expert and its B is PlantVillage. " + budgets.MOBRES_QUICK * setting.quick,
    )


if __name__ == "__main__":
    run("cdvr", cdvr, two_sets)
