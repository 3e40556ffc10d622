"""Is a class that has only lab photos found in the field? Six classes lose their field photos, and are scored on them.

    make withheld

Cost: about 7 minutes on two cores (quick); hours on a GPU (paper: the `field` recipe). Expect a low figure.
"""

from collections.abc import Iterator

import numpy as np

from experiments.common import budgets
from experiments.common.learn import at_size, learn
from experiments.common.results import Row, method, share
from experiments.common.setting import Setting, run
from plant_disease.datasets.photos import Photos, among
from plant_disease.diagnosis.verdict import DIAGNOSED, Judge
from plant_disease.training.calibrate import calibrate
from plant_disease.training.recipes import RECIPES

TABLE = "Classes whose field photos were withheld"
WITHHELD = (
    "Apple___Cedar_apple_rust",
    "Corn_(maize)___Common_rust_",
    "Grape___Black_rot",
    "Pepper,_bell___healthy",
    "Potato___Late_blight",
    "Tomato___Septoria_leaf_spot",
)
FIXES = {"neither": (False, False), "source prior": (False, True), "pasted leaves and source prior": (True, True)}


def withheld(setting: Setting, photos: Photos) -> Iterator[Row]:
    photos, recipe = at_size(photos, budgets.of(setting).rival_size, setting.seed), RECIPES["field"]
    field = photos.dataset == "plantdoc"
    hidden = field & among(photos.label, WITHHELD)
    kept = photos[~hidden]
    if setting.small:
        kept = kept.at_most(setting.seed, val=12)
        recipe = recipe.changed(
            epochs=budgets.of(setting).mobres.length.epochs,
            epoch_photos=2 * (budgets.of(setting).mobres.length.epoch_photos or 0),
            batch=budgets.of(setting).mobres.length.batch,
            pretrained_rate=4e-4,
            mix=0.0,
            fix_statistics=True,
            warm_head=True,
            options=recipe.options | {"size": budgets.of(setting).rival_size},
        )
    few = kept.side("train", "val").at_most(setting.seed, train=15)
    for name, (paste, prior) in FIXES.items():
        model = learn(
            setting,
            kept,
            budgets.of(setting).mobres_preset if setting.small else "mobres-field",
            recipe.changed(paste=recipe.views.paste * paste, source_prior=prior),
        )
        card, head = calibrate(model.trained.card, model.layer, few, model.features(few))
        for part, rows in {
            "withheld": photos[hidden],
            "other field": photos[field & ~hidden & (photos.split == "test")],
        }.items():
            features, labels = model.features(rows), rows.class_numbers(card.classes)
            probabilities, judge = head.probabilities(head.logits(features)), Judge(card)
            right = probabilities.argmax(1) == labels
            yield share(TABLE, name, f"{part}: right", right)
            if part == "withheld":
                named = [
                    judge.within(row[None], judge.crops[label]).argmax()
                    for row, label in zip(probabilities, labels, strict=True)
                ]
                yield share(TABLE, name, "right with the crop named", np.array(named) == labels)
                yield share(
                    TABLE,
                    name,
                    "diagnosed as something else",
                    ~right & (judge.verdicts(probabilities, head.novelty(features)) == DIAGNOSED),
                )
    yield method(TABLE, f"From ImageNet weights, each as the last: {model.about}.")


def main() -> None:
    run("withheld", withheld, lambda setting: [setting.photos("all")])


if __name__ == "__main__":
    main()
