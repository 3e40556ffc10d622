"""The comparison networks of Mob-Res's Table 1, within and across the two data sets. HFA-Net's are in robustness.py.

    make baselines [A=... B=...]

Cost on two cores: about 5 minutes (quick: a last layer on frozen ImageNet features), hours (long); a day on a GPU.
"""

from collections.abc import Iterator

import numpy as np

from experiments.common import budgets
from experiments.common.domains import domains, shared_test, two_sets
from experiments.common.learn import Learned, last_layer, learn
from experiments.common.results import Row, gain, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import Photos
from plant_disease.errors import WeightsError

TABLE = "Mob-Res Table 1, comparison networks"


def hits(on_a: Learned, on_b: Learned, a: Photos, b: Photos) -> dict[str, np.ndarray]:
    return {
        "A": on_a.right(a.side("test")),
        "AB": on_a.right(shared_test(b, a)),
        "B": on_b.right(b.side("test")),
        "BA": on_b.right(shared_test(a, b)),
    }


def rival(setting: Setting, preset: str, photos: Photos) -> Learned:
    budget = budgets.of(setting)
    if budget.rival_photos < float("inf"):
        return last_layer(setting, photos.at_most(setting.seed, train=budget.rival_photos), preset, budget.rival_size)
    return learn(
        setting, photos, preset, budget.mobres.changed(options={"size": budget.rival_size} if setting.small else {})
    )


def baselines(setting: Setting, first: Photos, second: Photos) -> Iterator[Row]:
    a, b = domains(setting, first, second, budgets.of(setting).mobres_size)
    on_a, on_b = (budgets.mobres_run(setting, part) for part in (a, b))
    own = hits(on_a, on_b, a, b)
    yield from (share(TABLE, "Mob-Res", column, right) for column, right in own.items())
    yield method(
        TABLE, f"A, B: trained and tested on that set; AB, BA: tested on the other. Mob-Res on B: {on_b.about}."
    )
    a, b = (cached(part, budgets.of(setting).rival_size) for part in (a, b))
    for name, preset in budgets.MOBRES_RIVALS.items():
        try:
            on_a, on_b = (rival(setting, preset, part) for part in (a, b))
        except WeightsError as error:
            yield not_run(TABLE, name, str(error))
            continue
        found = hits(on_a, on_b, a, b)
        yield from (share(TABLE, name, column, right) for column, right in found.items())
        yield from (gain(TABLE, name, f"of Mob-Res on {column}", own[column], found[column]) for column in "AB")
        yield method(TABLE, f"{name} on B: {on_b.about}.")
    yield from (not_run(TABLE, name, budgets.NO_LIBRARY) for name in budgets.ABSENT)


def main() -> None:
    run("baselines", baselines, two_sets)


if __name__ == "__main__":
    main()
