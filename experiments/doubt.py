"""Does the shipped `field` model admit doubt? Its verdicts on field photos, non-leaves and an unknown crop.

    make doubt

Cost: about a minute on two cores; it trains nothing, so both budgets are the same.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from experiments.common.results import Row, method, share
from experiments.common.setting import Setting, run
from plant_disease import load
from plant_disease.diagnosis.diagnoser import Look
from plant_disease.diagnosis.verdict import VERDICTS
from plant_disease.evaluation.metrics import calibration_error
from plant_disease.labels.names import crop_and_condition

TABLE = "Verdicts of field on test photos"


def doubt(setting: Setting, photos: pd.DataFrame, sugarcane: pd.DataFrame) -> Iterator[Row]:
    model = load()
    parts = dict(list(photos[photos.split == "test"].groupby("dataset", sort=False))) | {
        "sugarcane (all; an unknown crop)": sugarcane
    }
    for name, part in parts.items():
        seen = [
            (look, label)
            for look, label in zip(model.looks(part.path), part.label, strict=True)
            if isinstance(look, Look)
        ]
        namings: dict[str, list[str | None]] = {name: [None] * len(seen)}
        if name == "plantdoc":
            namings["plantdoc, crop named"] = [crop_and_condition(label)[0] for _, label in seen]
        if name == "nonleaf":
            namings["nonleaf, tomato named"] = ["Tomato"] * len(seen)
        for row, crops in namings.items():
            found = [model.conclude([look], crop, 1) for (look, _), crop in zip(seen, crops, strict=True)]
            verdicts = np.array([one.verdict for one in found])
            right = np.array([one.label == label for one, (_, label) in zip(found, seen, strict=True)])
            yield from (share(TABLE, row, verdict.replace("_", " "), verdicts == verdict) for verdict in VERDICTS)
            if name.startswith("plant"):
                yield share(TABLE, row, "top-1", right)
                yield share(TABLE, row, "right among diagnosed", right[verdicts == "diagnosed"])._replace(photos=None)
                yield Row(
                    TABLE,
                    row,
                    "calibration error (0 to 1)",
                    calibration_error(np.array([one.confidence for one in found]), right),
                )
    yield method(TABLE, "Through the same code as `predict`. Calibration error is over ten equal bins of confidence.")


if __name__ == "__main__":
    run("doubt", doubt, lambda setting: [setting.photos("all"), setting.photos("sugarcane")])
