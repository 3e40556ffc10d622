"""Every network that can be trained, in one table. Code is named as "module:function", so this imports no Keras."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from plant_disease.diagnosis.card import Card, Options
from plant_disease.errors import UserError

Code = str | Callable[..., Any]
BOTH_PATHS = ["residual", "mobilenet"]


@dataclass(frozen=True)
class Network:
    build: Code  # (classes, size, **options) to a Keras model that ends in `blocks.classifier`.
    presets: dict[str, Options] = field(default_factory=dict)  # Options by name; `iace` switches IACE.
    pretrained: Code | None = None  # (model, card): loads published weights, and returns the layers that got them.


def application(name: str, size: int = 224) -> Options:
    return {"size": size, "network": name}


NETWORKS = {
    "hfanet": Network("plant_disease.models.hfanet:hfanet", {"hfanet": {"size": 256, "iace": True}}),
    "mobres": Network(
        "plant_disease.models.mobres:mobres",
        {
            "mobres": {"size": 128, "stride": 1, "paths": BOTH_PATHS},
            "mobres-field": {"size": 224, "stride": 2, "paths": BOTH_PATHS},
            "mobres-residual": {"size": 128, "stride": 1, "paths": ["residual"]},
            "mobres-mobilenet": {"size": 128, "paths": ["mobilenet"]},
            "mobilenetv2": {"size": 224, "paths": ["mobilenet"]},
        },
        "plant_disease.models.pretrained:load_mobilenetv2",
    ),
    "dinov2": Network(
        "plant_disease.models.dinov2:dinov2",
        {"dinov2": {"size": 224, "width": 768}, "dinov2-small": {"size": 224, "width": 384}},
        "plant_disease.models.pretrained:load_dinov2",
    ),
    "siglip": Network(
        "plant_disease.models.siglip:siglip", {"siglip": {"size": 224}}, "plant_disease.models.pretrained:load_siglip"
    ),
    # The papers' comparison networks.
    "alexnet": Network("plant_disease.models.baselines:alexnet", {"alexnet": {"size": 224}}),
    "vgg16": Network("plant_disease.models.baselines:vgg16", {"vgg16": {"size": 224}}),
    "resnet": Network(
        "plant_disease.models.baselines:resnet",
        {"resnet18": {"size": 224, "depth": 18}, "resnet50": {"size": 224, "depth": 50}},
        "plant_disease.models.pretrained:load_resnet",
    ),
    "application": Network(
        "plant_disease.models.baselines:application",
        {
            "mobilenetv3large": application("MobileNetV3Large"),
            "densenet121": application("DenseNet121"),
            "densenet201": application("DenseNet201"),
            "convnext-base": application("ConvNeXtBase"),
            "inceptionv3": application("InceptionV3", 299),
            "xception": application("Xception", 299),
        },
        "plant_disease.models.pretrained:load_application",
    ),
}


def code(named: Code) -> Callable[..., Any]:
    return pkgutil.resolve_name(named) if isinstance(named, str) else named


def network_of(card: Card) -> Network:
    if card.architecture not in NETWORKS:
        raise UserError(
            f"the architecture must be one of {', '.join(NETWORKS)}, or be added first with "
            f"plant_disease.add_network; received {card.architecture!r}"
        )
    return NETWORKS[card.architecture]


def presets() -> dict[str, str]:
    """Each preset's architecture."""
    return {preset: name for name, network in NETWORKS.items() for preset in network.presets}


def preset_card(name: str, classes: list[str], **options: Any) -> Card:
    """The card of an untrained model. `options` override the preset's."""
    if not (architecture := presets().get(name)):
        raise UserError(f"the model preset must be one of {', '.join(presets())}; received {name!r}")
    return Card(architecture, {}, False, [name], classes).with_options(NETWORKS[architecture].presets[name] | options)
