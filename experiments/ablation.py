"""HFA-Net's Table 2 (nine rows) and Mob-Res's Table 2 (three).

    make ablation SEEDS="0 1 2"

Cost of a seed on two cores: about 12 minutes (quick), hours (long); most of a day on a GPU (paper).
"""

from collections.abc import Iterator
from typing import Any

from experiments.common import budgets
from experiments.common.results import Row, classification, gain, method, share
from experiments.common.setting import Setting, run
from plant_disease.datasets.photos import Photos

HFA, MOBRES = "HFA-Net Table 2", "Mob-Res Table 2"
STEPS: dict[str, dict[str, Any]] = {  # Each row changes the one before.
    "plain stem": budgets.hfa_switches(
        stem="plain", re=False, se=False, activation="relu", iace=False, loss="cross_entropy", macb=False
    ),
    "with RE blocks": {"re": True},
    "with HFA stem": {"stem": "hfa"},
    "swish for ReLU": {"activation": "silu"},
    "hard-swish": {"activation": "hard_silu"},
    "with SE": {"se": True},
    "with focal loss": {"loss": "focal"},
    "with MACB": {"macb": True},
    "with IACE": {"iace": True},
}
PATHS = {"residual path": ["residual"], "MobileNetV2 path": ["mobilenet"], "both paths": ["residual", "mobilenet"]}


def ablation(setting: Setting, mixed: Photos, lab: Photos) -> Iterator[Row]:
    photos = budgets.hfa_photos(setting, mixed)
    switches: dict[str, Any] = {}
    hits = []
    for name, change in STEPS.items():
        switches |= change
        model = budgets.hfa_run(setting, photos, **switches)
        hits.append(model.right(photos.side("test")))
        yield share(HFA, name, "accuracy", hits[-1])
        if len(hits) > 1:
            yield gain(HFA, name, "over the row above", hits[-1], hits[-2])
    yield method(HFA, f"Each row adds to the one above, and is trained from scratch as the last is: {model.about}.")
    photos, options = budgets.mobres_photos(setting, lab), budgets.of(setting).mobres.options
    models = {
        name: budgets.mobres_run(setting, photos, options=options | {"paths": paths}) for name, paths in PATHS.items()
    }
    test, both = photos.side("test"), models["both paths"]
    for name, model in models.items():
        yield from classification(MOBRES, name, *model.answers(test))
        if model is not both:
            yield gain(MOBRES, name, "from adding the other path", both.right(test), model.right(test))
    yield method(MOBRES, f"Each row is trained as the last is: {both.about}.")


def main() -> None:
    run("ablation", ablation, lambda setting: [setting.photos("plantvillagedoc"), setting.photos("plantvillage")])


if __name__ == "__main__":
    main()
