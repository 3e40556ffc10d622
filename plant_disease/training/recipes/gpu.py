"""For a large GPU. Each fine-tunes DINOv2, which then teaches on every view."""

from plant_disease.training.recipe import Recipe, Stage
from plant_disease.training.recipes.common import FIELD, TUNED


def teacher(views: Recipe, photos: int) -> Stage:
    recipe = views.changed(
        epochs=2, epoch_photos=photos // 2, batch=64, optimizer="adam", pretrained_rate=2e-5, warm_head=True, mix=0.1
    )
    return Stage("teacher", recipe, "dinov2", teaches=True)


def taught(views: Recipe, rate: float, **changes: object) -> Recipe:
    return views.changed(optimizer="muon", learning_rate=rate, pretrained_rate=None, cell_weight=6.0, **changes)


ALL_SOURCES = FIELD.changed(
    shares={"field": 0.6, "lab": 0.35, "other": 0.05},
    emphasis={"plantdoc": 1.5, "Other_plant": 1.5, "Cassava": 1.4, "Tomato": 1.2},
    paste=0.5,
    mix=0.35,
    camera=0.6,
    branch=0.1,
    patterns=0.12,
    source_size=256,
    weight_decay=0.05,
    feature_weight=6.0,
)
FIELD_GPU = taught(
    ALL_SOURCES,
    1.2e-4,
    epochs=2,
    epoch_photos=51200,
    batch=256,
    augment=0.6,
    paste=0.3,
    mix=0.0,
    camera=0.4,
    stages=(
        teacher(ALL_SOURCES, 128000),
        Stage("long", taught(ALL_SOURCES, 1.2e-3, epochs=12, epoch_photos=128000, batch=256, final_rate=0.08)),
    ),
    about="From the earlier field model, taught by a fine-tuned DINOv2-base: its logits, its features and each cell of "
    "its last map, on strongly changed views and then on gentler ones.",
)
LAB = TUNED.changed(
    patience=None,
    validation="plain",
    emphasis={"Tomato": 1.8, "Corn": 2.5, "Potato": 1.5},
    augment=0.6,
    camera=0.15,
    source_size=256,
    fix_statistics=False,
    weight_decay=0.05,
    feature_weight=4.0,
)
RESIDUAL = LAB.changed(
    epochs=6, epoch_photos=51200, batch=64, optimizer="muon", learning_rate=4e-3, augment=0.3, residual_crop=64
)
MOBRES_GPU = Recipe().changed(
    stages=(
        Stage("residual", RESIDUAL, "mobres-residual"),
        teacher(LAB, 76800),
        Stage("mobilenet", taught(LAB, 1e-3, epochs=8, epoch_photos=51200, batch=128, mix=0.3), "mobres-mobilenet"),
    ),
    join=True,
    about="The paper's network and input size, but not its recipe. The paths were trained apart with Muon, on "
    "augmented photos: the residual path on 64 px squares, and MobileNetV2 from ImageNet, taught by a fine-tuned "
    "DINOv2-base. Each then got a head on whole photos, and validation weighed the heads.",
)
MIXED = LAB.changed(shares={"field": 0.4, "lab": 0.6}, emphasis={"Corn": 1.4}, augment=0.7, paste=0.2, camera=0.25)
HFANET_GPU = taught(
    MIXED,
    1.5e-3,
    epochs=8,
    epoch_photos=38400,
    batch=64,
    mix=0.2,
    stages=(teacher(MIXED, 38400),),
    about="The paper's network, input size and IACE, but not its recipe. From the earlier hfanet, with Muon, "
    "taught by a fine-tuned DINOv2-base. Smoothed cross-entropy, weighted sampling, random views, CutMix and pasted "
    "leaves stand in for focal loss and MACB.",
)
