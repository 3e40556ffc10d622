"""Mob-Res's Table 1: eight runs within and across two data sets, and the cross-domain validation rate (CDVR).

    make cdvr [A=... B=...]

Cost: about 8 minutes on two cores (quick), hours (long); hours on a GPU (paper). Expect far under the paper's 95%.
"""

from collections.abc import Iterator

import numpy as np

from experiments.common import budgets
from experiments.common.domains import domains, joined, overlapping, shared_test, two_sets
from experiments.common.learn import Learned
from experiments.common.results import Row, gain, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease.datasets.photos import Photos

TABLE = "Mob-Res Table 1"
GAP = "From B to A: what closes the gap"
FEW = 10
LEGEND = (
    "A, B: trained and tested on that set. AB: trained on A, tested on B; BA: the reverse. BAf: trained on B, then "
    "fine-tuned and tested on A; ABf: the reverse. (A+B)Af, (A+B)Bf: trained on both, then fine-tuned and tested on "
    "one. CDVR is the mean of AB and BA. The paper's A is Plant Disease Expert and its B is PlantVillage."
)
AVERAGES = {"A average": ("A", "BAf", "(A+B)Af"), "B average": ("B", "ABf", "(A+B)Bf"), "CDVR average": ("AB", "BA")}


def average(name: str, rows: list[Row]) -> Row:
    """The mean of the runs, between the means of their intervals' ends."""
    if any(row.value is None for row in rows):
        return not_run(TABLE, name, "no photos to score", rows[0].column)
    return Row(TABLE, name, rows[0].column, *np.array([(r.value, r.low, r.high) for r in rows]).mean(0).tolist())


def gap(setting: Setting, a: Photos, b: Photos, on_b: Learned, on_all: Learned) -> Iterator[Row]:
    """How far a few of A's photos take B's model, when B's leaves are also laid on them as backgrounds."""
    few, test = a.at_most(setting.seed, train=FEW), shared_test(a, b)
    mixed = Photos.join([few, b.side("train")])
    on_few = budgets.mobres_run(setting, mixed, on_b, shares={"field": 0.3, "lab": 0.7}, augment=1.0, paste=0.65)
    for name, model in {"B alone": on_b, f"then {FEW} of A's photos a class": on_few, "then all of A": on_all}.items():
        yield share(GAP, name, "top-1", model.right(test))
        if model is not on_b:
            yield gain(GAP, name, "over B alone", model.right(test), on_b.right(test))
    yield method(GAP, f"On A's test photos. The second row mixes in B's leaves, pasted on A's photos: {on_few.about}.")


def cdvr(setting: Setting, first: Photos, second: Photos) -> Iterator[Row]:
    a, b = domains(setting, first, second, budgets.of(setting).mobres_size)
    on_a, on_b, on_both = (budgets.mobres_run(setting, part) for part in (a, b, joined(a, b)))
    runs = {
        "A": (on_a, a.side("test")),
        "BAf": (budgets.mobres_run(setting, a, on_b), a.side("test")),
        "(A+B)Af": (budgets.mobres_run(setting, a, on_both), a.side("test")),
        "B": (on_b, b.side("test")),
        "ABf": (budgets.mobres_run(setting, b, on_a), b.side("test")),
        "(A+B)Bf": (budgets.mobres_run(setting, b, on_both), b.side("test")),
        "AB": (on_a, shared_test(b, a)),
        "BA": (on_b, shared_test(a, b)),
    }
    right = {name: model.right(test) if len(test) else np.zeros(0, bool) for name, (model, test) in runs.items()}
    others = {name: b if name in (*AVERAGES["A average"], "BA") else a for name in runs}
    for title, names in AVERAGES.items():
        rows = [share(TABLE, name, "top-1", right[name]) for name in names]
        clean = [
            share(TABLE, name, "top-1 without overlap", right[name][~overlapping(runs[name][1], others[name])])
            for name in names
        ]
        yield from (*rows, average(title, rows), *clean, average(title, clean))
    yield method(TABLE, LEGEND)
    for name, model in {"A": on_a, "B": on_b, "A+B": on_both}.items():
        yield method(TABLE, f"Trained on {name}: {model.about}.")
    for name, own, other in (("A", a, b), ("B", b, a)):
        shared = overlapping(own, other).sum()
        left_out = len(own.side("test")) - len(shared_test(own, other))
        yield method(
            TABLE,
            f"Set {name} is {', '.join(own.datasets)}: {shared:,} of the {len(own):,} photos "
            f"are in the other set too. CDVR leaves out {left_out:,} test photos, of classes that the other lacks.",
        )
    yield method(TABLE, "Fine-tuning is as long again. The overlap is a lower bound: crops and odd angles escape it.")
    yield from gap(setting, a, b, on_b, runs["BAf"][0])


def main() -> None:
    run("cdvr", cdvr, two_sets)


if __name__ == "__main__":
    main()
