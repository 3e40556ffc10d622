"""What each budget trains.

`paper` is the papers' own recipe. `long` is smaller: hours on two cores.
`quick` is what two cores finish in minutes.
"""

from dataclasses import dataclass
from typing import Any

from experiments.common.learn import Learned, at_size, learn
from experiments.common.setting import Setting
from plant_disease.datasets.photos import Photos
from plant_disease.models.networks import preset_card
from plant_disease.training.recipe import Recipe
from plant_disease.training.recipes import RECIPES


@dataclass(frozen=True)
class Budget:
    hfa: Recipe
    mobres: Recipe
    mobres_preset: str = "mobres-field"
    rival_size: int = 128  # For a comparison network.
    val: float = float("inf")  # Validation photos per data set and class.
    rival_photos: float = float("inf")  # Training photos, likewise. With a limit, only its last layer is trained.

    @property
    def mobres_size(self) -> int:
        return preset_card(self.mobres_preset, [], **self.mobres.options).size

    @property
    def hfa_size(self) -> int:
        return preset_card("hfanet", [], **self.hfa.options).size


def briefer(size: int, epochs: int, photos: int, batch: int, recipe: Recipe) -> Recipe:
    return recipe.changed(epochs=epochs, epoch_photos=photos, batch=batch, options={"size": size})


HFA = RECIPES["hfanet-paper"].changed(optimizer="muon", learning_rate=3e-3, cosine=True)
MOBRES = RECIPES["tuned"].changed(
    pretrained_rate=None, patience=None, validation="plain", fix_statistics=False, warm_head=False
)
BUDGETS = {
    "quick": Budget(briefer(32, 4, 2400, 32, HFA), briefer(96, 2, 2400, 32, MOBRES), val=10, rival_photos=50),
    "long": Budget(briefer(64, 10, 4000, 32, HFA), briefer(128, 12, 4000, 32, MOBRES)),
    "paper": Budget(
        RECIPES["hfanet-paper"].changed(options={"size": 256}),
        RECIPES["mobres-paper"].changed(options={"size": 128}),
        "mobres",
        224,
    ),
}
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


def of(setting: Setting) -> Budget:
    return BUDGETS[setting.budget]


def hfa_photos(setting: Setting, photos: Photos, size: int = 0) -> Photos:
    photos = at_size(photos, size or of(setting).hfa_size, setting.seed)
    return photos.at_most(setting.seed, val=of(setting).val)


def hfa_run(
    setting: Setting,
    photos: Photos,
    preset: str = "hfanet",
    loss: str = "focal",
    macb: bool = True,
    **options: Any,
) -> Learned:
    recipe = of(setting).hfa
    options = (recipe.options if preset == "hfanet" else {}) | options
    sampling = "macb" if macb else "shuffle"
    return learn(
        setting, photos, preset, recipe.changed(loss=loss, sampling=sampling, pretrained=False, options=options)
    )


def hfa_switches(**changes: Any) -> dict[str, Any]:
    """The full network with some switches changed, spelled the same by every experiment so that they share its run."""
    return {"stem": "hfa", "re": True, "se": True, "activation": "hard_silu", "iace": True} | changes


def mobres_photos(setting: Setting, photos: Photos) -> Photos:
    return at_size(photos, of(setting).mobres_size, setting.seed).at_most(setting.seed, val=of(setting).val)


def mobres_run(setting: Setting, photos: Photos, start: Learned | None = None, **changes: Any) -> Learned:
    return learn(setting, photos, of(setting).mobres_preset, of(setting).mobres.changed(**changes), start)
