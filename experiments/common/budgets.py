"""What each budget trains. `paper` is the papers' own recipe; `quick` is what two cores finish in minutes."""

from dataclasses import replace
from typing import Any

import pandas as pd

from experiments.common.learn import Learned, at_size, fewer, learn
from experiments.common.setting import Setting
from plant_disease.training.recipes import RECIPES, Recipe

HFA_QUICK_SIZE, MOBRES_QUICK_SIZE = 32, 96
HFA_QUICK = f"Quick budget: from scratch at {HFA_QUICK_SIZE} px, 4 epochs of 2,400 photos; far from converged."
MOBRES_QUICK = f"Quick budget: the ImageNet MobileNetV2 path alone, {MOBRES_QUICK_SIZE} px, 2 epochs of 3,000 photos."
TOO_SLOW = "too slow to train on a CPU; use BUDGET=paper on a GPU"
NO_LIBRARY = "keras.applications lacks it, and keras-hub 0.32 does not import on Keras 3.16"

HFA_RIVALS = {
    "MobileNetV2": "mobilenetv2",
    "VGG-16": "vgg16",
    "ResNet-50": "resnet50",
    "ResNet-18": "resnet18",
    "Inception-V3": "inceptionv3",
    "DenseNet-121": "densenet121",
    "AlexNet": "alexnet",
    "DenseNet-201": "densenet201",
    "Xception": "xception",
}
MOBRES_RIVALS = {
    "ResNet-50": "resnet50",
    "DenseNet-201": "densenet201",
    "ConvNeXt-Base": "convnext-base",
    "MobileNetV2": "mobilenetv2",
    "MobileNetV3-Large": "mobilenetv3large",
}
ABSENT = (
    "ShuffleNetV2 x2.0",
    "SqueezeNet 1.0",
    "ResNeXt50 32x4d",
    "GoogLeNet",
    "ViT-L32",
    "ViT-B32",
    "Swin V2B",
    "Swin V2S",
)


def hfa_photos(setting: Setting, photos: pd.DataFrame, size: int = 256) -> pd.DataFrame:
    photos = at_size(photos, HFA_QUICK_SIZE if setting.quick else size, setting.seed)
    return fewer(photos, setting.seed, val=15) if setting.quick else photos


def hfa_run(
    setting: Setting,
    photos: pd.DataFrame,
    preset: str = "hfanet",
    loss: str = "focal",
    macb: bool = True,
    **options: Any,
) -> Learned:
    recipe = replace(
        RECIPES["hfanet-paper"], loss=loss, sampling="macb" if macb else "shuffle", pretrained=False, options=options
    )
    if setting.quick:
        recipe = replace(recipe, epochs=4, epoch_photos=2400, cosine=True, options=options | {"size": HFA_QUICK_SIZE})
    return learn(setting, photos, preset, recipe)


def hfa_switches(**changes: Any) -> dict[str, Any]:
    """The full network with some switches changed, spelled the same by every experiment so that they share its run."""
    return {"stem": "hfa", "re": True, "se": True, "activation": "hard_silu", "iace": True} | changes


def mobres_photos(setting: Setting, photos: pd.DataFrame) -> pd.DataFrame:
    photos = at_size(photos, MOBRES_QUICK_SIZE if setting.quick else 128, setting.seed)
    return fewer(photos, setting.seed, val=10) if setting.quick else photos


def mobres_recipe(setting: Setting) -> Recipe:
    if setting.quick:
        return replace(RECIPES["mobres-cpu-1"], epochs=2, epoch_photos=3000, options={"size": MOBRES_QUICK_SIZE})
    return RECIPES["mobres-paper"]


def mobres_run(setting: Setting, photos: pd.DataFrame, start: Learned | None = None) -> Learned:
    return learn(setting, photos, "mobres-mobilenet" if setting.quick else "mobres", mobres_recipe(setting), start)
