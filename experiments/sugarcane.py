"""Mob-Res's Table 3: a new crop from field photos, with copies kept on one side of an 80/10/10 split.

    make sugarcane [A=more-field-photos]

`field` has learned sugarcane, so what `train` does for a crop of one's own is shown on A's unknown crops.

Cost: about 8 minutes on two cores (quick); an hour on a GPU (paper). Expect about 90%.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.common import budgets
from experiments.common.aside import UNKNOWN_CROP, as_list, set_aside
from experiments.common.learn import Learned, at_size, last_layer
from experiments.common.results import Row, classification, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease import train
from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.errors import WeightsError
from plant_disease.models.store import Trained

TABLE, OWN_TABLE = "Mob-Res Table 3", "A crop that `field` has never seen"
SHARES = (0.8, 0.1, 0.1)  # The paper's 90/10, with validation photos taken from the 90.


def own_crops(setting: Setting, photos: Photos) -> Iterator[Row]:
    for source in photos.datasets:
        with TemporaryDirectory() as folder:
            own = photos[photos.dataset == source]
            listed, began = as_list(own, Path(folder, "photos.csv")), time.perf_counter()
            model = train(listed, Path(folder, "model"), head_only=True, seed=setting.seed)
            seconds, found = time.perf_counter() - began, model.evaluate(listed).answers
        row = f"{source}, {len(own)} photos"
        yield share(OWN_TABLE, row, "top-1", found.probabilities.argmax(1) == found.labels)
        yield Row(OWN_TABLE, row, "seconds", seconds)
        yield method(OWN_TABLE, "`train --head-only` from `field`, in a running Python, on a 70/10/20 split.")


def sugarcane(setting: Setting, photos: Photos, unknown: Photos) -> Iterator[Row]:
    yield from own_crops(setting, unknown)
    own_size, rival_size = budgets.of(setting).mobres_size, budgets.of(setting).rival_size
    cane = at_size(photos, own_size, setting.seed, SHARES)
    folder = ModelFolder("mobres")
    shipped = Learned(f"mobres-{folder.card.checksums['weights.safetensors']}", Trained.of(folder), setting, "")
    models = {
        "Mob-Res, trained on it": budgets.mobres_run(setting, cane),
        "The shipped mobres, last layer": last_layer(setting, cane, shipped, own_size),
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
    run("sugarcane", sugarcane, lambda setting: [setting.photos("sugarcane"), set_aside(setting, UNKNOWN_CROP)])


if __name__ == "__main__":
    main()
