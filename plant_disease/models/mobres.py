"""Mob-Res: three residual blocks beside MobileNetV2, as one flat graph."""

from collections.abc import Sequence

import keras
from keras import KerasTensor as Tensor
from keras import layers

from plant_disease.errors import UserError
from plant_disease.models.blocks import classifier, conv_bn, imagenet_scaling, photo_input, with_timm_norms


def apply_residual_block(x: Tensor, name: str, filters: int, stride: int) -> Tensor:
    y = conv_bn(x, f"{name}_a", filters, 3, stride, activation="relu")
    y = conv_bn(y, f"{name}_b", filters, 3, activation=None)
    shortcut = conv_bn(x, f"{name}_skip", filters, 1, stride, activation=None)
    return layers.ReLU(name=name)(layers.Add(name=f"{name}_add")([y, shortcut]))


def apply_residual_path(x: Tensor, stride: int, widths: Sequence[int]) -> Tensor:
    if stride > 1:
        x = layers.AveragePooling2D(stride, name="res_pool")(x)
    for i, filters in enumerate(widths, 1):
        x = apply_residual_block(x, f"res{i}", filters, stride)
    return x


def apply_mobilenet_path(photo: Tensor) -> Tensor:
    network = keras.applications.MobileNetV2(input_tensor=imagenet_scaling(photo), include_top=False, weights=None)
    return with_timm_norms(network).output


def mobres(
    classes: int,
    size: int = 128,
    stride: int = 1,
    paths: Sequence[str] = ("residual", "mobilenet"),
    widths: Sequence[int] = (64, 128, 256),
) -> keras.Model:
    """`stride` 1 is the paper's residual path; 2 pools the photo first and then halves it in each block."""
    photo = photo_input(size)
    builders = {
        "residual": lambda: apply_residual_path(photo, stride, widths),
        "mobilenet": lambda: apply_mobilenet_path(photo),
    }
    if not paths or set(paths) - set(builders):
        raise UserError(f"Mob-Res's paths must be among {', '.join(builders)}; received {list(paths)}")
    return classifier(photo, [builders[path]() for path in paths], classes, "mobres")
