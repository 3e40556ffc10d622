"""The recipes that the others are changes to."""

from plant_disease.training.recipe import Recipe

TUNED = Recipe().changed(
    epochs=12,
    batch=16,
    pretrained_rate=2e-4,
    cosine=True,
    weight_decay=0.02,
    smoothing=0.05,
    patience=12,
    validation="field",
    sampling="weighted",
    augment=0.4,
    fix_statistics=True,
    warm_head=True,
)
FIELD = TUNED.changed(
    epochs=150,
    batch=128,
    learning_rate=2e-3,
    patience=None,
    shares={"field": 0.47, "lab": 0.47, "other": 0.06},
    augment=1.0,
    paste=0.65,
    mix=0.5,
    source_prior=True,
    drop_conflicts=True,
    fix_statistics=False,
    warm_head=False,
)
