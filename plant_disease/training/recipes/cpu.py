"""What two cores can do in hours."""

from typing import Any

from plant_disease.training.recipe import Recipe, Stage
from plant_disease.training.recipes.common import FIELD, TUNED

FIELD_STAGE = FIELD.changed(
    batch=32,
    epoch_photos=16000,
    shares={"field": 0.62, "lab": 0.33, "other": 0.05},
    emphasis={"plantdoc": 1.3, "Other_plant": 2.5, "Tomato": 1.4, "Corn": 1.4, "Potato": 1.4, "Cassava": 1.4},
    paste=0.45,
    mix=0.0,
    camera=0.6,
    branch=0.12,
    patterns=0.15,
    fix_statistics=True,
    warm_head=True,
    freeze_up_to="block_3_project_BN",
)
TAUGHT = FIELD_STAGE.changed(
    emphasis=FIELD_STAGE.draw.emphasis | {"plantdoc": 2.0}, augment=0.85, lessons="siglip", feature_weight=4.0
)


def mobilenet_at(size: int, recipe: Recipe, **changes: Any) -> Stage:
    return Stage(f"{size}px", recipe.changed(options={"size": size}, **changes), "mobilenetv2")


BOTH_PATHS = TAUGHT.changed(
    epochs=2,
    pretrained_rate=5e-5,
    blend={"from": 0.35, "192px": 0.5, "224px": 0.15},
    freeze_up_to="block_12_project_BN",
    emphasis=TAUGHT.draw.emphasis | {"plantdoc": 1.0, "Cassava": 2.0},
    augment=0.6,
    paste=0.3,
)
FIELD_CPU = FIELD_STAGE.changed(  # The last stage takes no steps: any further one loses on web photos.
    blend={"from": 0.22, "192px": 0.58, "both": 0.2},
    epochs=1,
    refit=True,
    about="From the earlier field model. It learned all sources in stages, with SigLIP's features as a teacher, and "
    "its weights are a mean of those stages' and the first ones. Its head is then mixed with a linear discriminant and "
    "a logistic regression.",
    stages=(
        mobilenet_at(160, FIELD_STAGE, epochs=4, pretrained_rate=3e-4, final_rate=0.5),
        mobilenet_at(192, TAUGHT, epochs=11, pretrained_rate=2.5e-4, final_rate=0.15),
        mobilenet_at(
            224, TAUGHT, epochs=5, pretrained_rate=1.5e-4, final_rate=0.15, mix=0.25, blend={"from": 1, "160px": 1}
        ),
        Stage("both", BOTH_PATHS),
    ),
)
MOBILENET = TUNED.changed(
    batch=32,
    pretrained_rate=8e-4,
    smoothing=0.1,
    patience=None,
    validation="plain",
    source_size=256,
    fix_statistics=False,
)
HARD_CROPS = MOBILENET.changed(
    epochs=10,
    pretrained_rate=5e-4,
    augment=0.6,
    mix=0.15,
    emphasis={"Tomato": 2.5, "Corn": 3, "Potato": 2, "Apple": 1.5},
)
PLAIN_VIEWS = HARD_CROPS.changed(epochs=1, epoch_photos=16000, pretrained_rate=6e-5, augment=0.15, mix=0.0)
RESIDUAL = MOBILENET.changed(epochs=2, optimizer="muon", learning_rate=4e-3, augment=0.2, residual_crop=32)
MOBRES_CPU = Recipe().changed(
    stages=(
        Stage("mobilenet", MOBILENET, "mobres-mobilenet"),
        Stage("residual", RESIDUAL, "mobres-residual"),
        Stage("hard-crops", HARD_CROPS, "mobres-mobilenet"),
        Stage("plain-views", PLAIN_VIEWS, "mobres-mobilenet"),
    ),
    join=True,
    about="The paper's network and input size, but not its recipe. The paths were trained apart, on augmented photos "
    "with a falling rate and label smoothing: MobileNetV2 from ImageNet, then with CutMix and more of the hard "
    "crops, and the residual path with Muon on 32 px squares. Each then got a head on whole photos, "
    "and validation weighed the heads.",
)
TEACHER = MOBILENET.changed(
    epochs=6,
    epoch_photos=7168,
    pretrained_rate=3e-4,
    shares={"field": 0.35, "lab": 0.65},
    augment=0.8,
    paste=0.2,
    fix_statistics=True,
)
PUPIL = TEACHER.changed(
    batch=16,
    pretrained_rate=None,
    optimizer="muon",
    final_rate=0.25,
    weight_decay=0.05,
    shares={"field": 0.27, "lab": 0.73},
    fix_statistics=False,
)


def at_size(size: int, epochs: int, photos: int, rate: float, **changes: Any) -> Stage:
    recipe = PUPIL.changed(epochs=epochs, epoch_photos=photos, learning_rate=rate, options={"size": size}, **changes)
    return Stage(f"{size}px", recipe)


FIELD_TEACHER = TEACHER.changed(
    epochs=4,
    epoch_photos=8000,
    options={"size": 160},
    pretrained_rate=2e-4,
    shares={"field": 0.25, "lab": 0.75},
    freeze_up_to="block_3_project_BN",
    augment=0.6,
    paste=0.1,
)
LIGHT = PUPIL.changed(
    batch=32, epoch_photos=8000, shares={"field": 0.2, "lab": 0.8}, paste=0.1, emphasis={"Corn": 1.6, "Tomato": 1.2}
)


def light_at(size: int, epochs: int, rate: float, **changes: Any) -> Stage:
    recipe = LIGHT.changed(epochs=epochs, learning_rate=rate, options={"size": size, "stem": "light"}, **changes)
    return Stage(f"light-{size}px", recipe)


HFANET_CPU = LIGHT.changed(
    stages=(
        Stage("teacher", TEACHER, "mobres-mobilenet", teaches=True),
        at_size(64, 14, 6400, 5e-3, batch=32),
        at_size(128, 2, 4800, 1.8e-3),
        Stage("field-teacher", FIELD_TEACHER, "mobres-mobilenet", teaches=True, parent="field"),
        light_at(128, 14, 3e-3, final_rate=0.3),
        light_at(192, 4, 1.2e-3, final_rate=0.35, feature_weight=4.0),
        light_at(256, 4, 7e-4, final_rate=0.05, feature_weight=2.0, augment=0.35, paste=0.0),
    ),
    epochs=1,
    epoch_photos=2400,
    learning_rate=5e-5,
    final_rate=0.0,
    augment=0.2,
    paste=0.0,
    fix_statistics=True,
    feature_weight=2.0,
    about="The paper's network, input size and IACE, but not its recipe. From scratch with Muon, at sizes growing "
    "from 64 px, taught by MobileNetV2s fine-tuned from ImageNet and from the field model. The stem's three full-size "
    "routes sit out the long stages and rejoin for the last. Smoothed cross-entropy, weighted sampling, random views "
    "and pasted leaves stand in for focal loss and MACB.",
)
