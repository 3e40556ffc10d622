"""Every network that can be trained, as plain data. Importing this does not import Keras."""

from dataclasses import dataclass, field
from typing import Any

from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError


@dataclass(frozen=True)
class Preset:
    architecture: str
    options: dict[str, Any] = field(default_factory=dict)
    iace: bool = False


PRESETS = {
    "hfanet": Preset("hfanet", {"size": 256}, iace=True),
    "mobres": Preset("mobres", {"size": 128, "stride": 1, "paths": ["residual", "mobilenet"]}),
    "mobres-field": Preset("mobres", {"size": 224, "stride": 2, "paths": ["residual", "mobilenet"]}),
    "mobres-residual": Preset("mobres", {"size": 128, "stride": 1, "paths": ["residual"]}),
    "mobres-mobilenet": Preset("mobres", {"size": 128, "paths": ["mobilenet"]}),
    "dinov2": Preset("dinov2", {"size": 224, "width": 768}),
    "dinov2-small": Preset("dinov2", {"size": 224, "width": 384}),
    # The papers' comparison networks.
    "alexnet": Preset("alexnet", {"size": 224}),
    "resnet18": Preset("resnet", {"size": 224, "depth": 18}),
    "resnet50": Preset("resnet", {"size": 224, "depth": 50}),
    "mobilenetv2": Preset("mobres", {"size": 224, "paths": ["mobilenet"]}),
    "vgg16": Preset("vgg16", {"size": 224}),
    "mobilenetv3large": Preset("application", {"size": 224, "network": "MobileNetV3Large"}),
    "densenet121": Preset("application", {"size": 224, "network": "DenseNet121"}),
    "densenet201": Preset("application", {"size": 224, "network": "DenseNet201"}),
    "convnext-base": Preset("application", {"size": 224, "network": "ConvNeXtBase"}),
    "inceptionv3": Preset("application", {"size": 299, "network": "InceptionV3"}),
    "xception": Preset("application", {"size": 299, "network": "Xception"}),
}


def preset_card(name: str, classes: list[str], **options: Any) -> Card:
    """The card of an untrained model. `options` override the preset's; `iace` among them switches IACE."""
    if name not in PRESETS:
        raise UserError(f"the model preset must be one of {', '.join(PRESETS)}; received {name!r}")
    preset = PRESETS[name]
    iace = options.pop("iace", preset.iace)
    options = preset.options | options
    return Card(preset.architecture, options, iace, list(options.get("paths", [name])), classes)
