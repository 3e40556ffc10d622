"""HFA-Net's Table 2 (nine rows) and Mob-Res's Table 2 (three).

    make ablation

Cost: about 10 minutes on two cores (quick); most of a day on a GPU (paper). Quick rows are far from converged.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from experiments.common import budgets
from experiments.common.learn import learn, side
from experiments.common.results import Row, classification, method, share
from experiments.common.setting import Setting, run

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


def ablation(setting: Setting, mixed: pd.DataFrame, lab: pd.DataFrame) -> Iterator[Row]:
    photos = budgets.hfa_photos(setting, mixed)
    switches: dict[str, Any] = {}
    for name, change in STEPS.items():
        switches |= change
        yield share(HFA, name, "accuracy", budgets.hfa_run(setting, photos, **switches).right(side(photos, "test")))
    photos = budgets.mobres_photos(setting, lab)
    for name, paths in PATHS.items():
        recipe = budgets.mobres_recipe(setting)
        recipe = replace(
            recipe,
            options=recipe.options | {"paths": paths},
            warm_head=False,
            fix_statistics=False,
            learning_rate=1e-3,
            pretrained_rate=None,
        )
        model = learn(setting, photos, "mobres-field" if setting.quick else "mobres", recipe)
        yield from classification(MOBRES, name, *model.answers(side(photos, "test")))
    if setting.quick:
        yield method(HFA, budgets.HFA_QUICK)
        yield method(
            MOBRES, "Quick budget: the strided residual path of mobres-field, at 96 px, 2 epochs of 3,000 photos."
        )


if __name__ == "__main__":
    run("ablation", ablation, lambda setting: [setting.photos("plantvillagedoc"), setting.photos("plantvillage")])
