"""Mob-Res's Table 3: a new crop from field photos, with copies kept on one side of an 80/10/10 split.

    make sugarcane

Cost: about 4 minutes on two cores (quick); an hour on a GPU (paper). Expect about 90%.
"""

from collections.abc import Iterator

from experiments.common import budgets
from experiments.common.domains import domains, joined, two_sets
from experiments.common.learn import at_size, last_layer
from experiments.common.results import Row, classification, method, not_run
from experiments.common.setting import Setting, run
from plant_disease.datasets.photos import Photos
from plant_disease.errors import WeightsError

TABLE = "Mob-Res Table 3"
SHARES = (0.8, 0.1, 0.1)  # The paper's 90/10, with validation photos taken from the 90.


def sugarcane(setting: Setting, photos: Photos, first: Photos, second: Photos) -> Iterator[Row]:
    own_size, rival_size = budgets.of(setting).mobres_size, budgets.of(setting).rival_size
    cane = at_size(photos, own_size, setting.seed, SHARES)
    a, b = domains(setting, first, second, own_size)
    models = {
        "Mob-Res, trained on it": budgets.mobres_run(setting, cane),
        "Mob-Res (A+B), last layer": last_layer(setting, cane, budgets.mobres_run(setting, joined(a, b)), own_size),
    }
    for name, model in models.items():
        yield from classification(TABLE, name, *model.answers(cane.side("test")))
        yield method(TABLE, f"{name}: {model.about}.")
    cane = at_size(cane, rival_size, setting.seed)  # The same split.
    for name, preset in budgets.MOBRES_RIVALS.items():
        try:
            yield from classification(
                TABLE, name, *last_layer(setting, cane, preset, rival_size).answers(cane.side("test"))
            )
        except WeightsError as error:
            yield not_run(TABLE, name, str(error))
    yield from (not_run(TABLE, name, budgets.NO_LIBRARY) for name in budgets.ABSENT)
    yield method(TABLE, f"The comparison networks train their last layer only, as in the paper, at {rival_size} px.")


def main() -> None:
    run("sugarcane", sugarcane, lambda setting: [setting.photos("sugarcane"), *two_sets(setting)])


if __name__ == "__main__":
    main()
