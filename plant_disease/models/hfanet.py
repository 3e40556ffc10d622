"""HFA-Net, with the switches of its Table 2. docs/methods.md has the layer table."""

from collections.abc import Callable
from functools import partial

import keras
from keras import KerasTensor as Tensor
from keras import layers

from plant_disease.errors import UserError
from plant_disease.models.blocks import classifier, conv_bn, photo_input


def pool(x: Tensor, name: str) -> Tensor:
    return layers.MaxPooling2D(2, name=f"{name}_pool")(x)


def apply_hfa_stem(photo: Tensor, activation: str, full_size: bool = True) -> Tensor:
    """Heterogeneous feature aggregation: down to 1/8 of the size and 128 channels along many routes.

    The three routes that work at the photo's full size are three quarters of the whole network's operations.
    """
    cbn = partial(conv_bn, activation=activation)
    scales = [
        pool(cbn(cbn(photo, f"l{i}", 32, kernel), f"l{i + 1}", 32, kernel), f"l{i + 1}")
        for i, kernel in ((1, 3), (3, 5), (5, 7))
        if full_size
    ]
    first = cbn(layers.Concatenate(name="first")([*scales, cbn(photo, "l7", 32, 5, 2)]), "stem_project", 64, 1)
    l9 = cbn(first, "l9", 32, 3)
    second = layers.Concatenate(name="second")(
        [pool(l9, "l9"), cbn(first, "l10", 32, 3, 2), cbn(photo, "l8", 32, 7, 4)]
    )
    l12 = cbn(cbn(l9, "l11", 32, 3, 2), "l12", 32, 3)
    refined = layers.Concatenate(name="refined")([cbn(l12, "l13", 32, 3, 2), pool(l12, "l12")])
    streams = [
        pool(cbn(second, "l14", 96, 3), "l14"),
        cbn(second, "l15", 64, 3, 2),
        cbn(refined, "l16", 64, 5),
        cbn(first, "l17", 32, 5, 4),
    ]
    return cbn(layers.Concatenate(name="streams")(streams), "stem_out", 128, 1)


def apply_plain_stem(x: Tensor, activation: str) -> Tensor:
    """The ablation's feed-forward stem, with the same output shape."""
    for i, filters in enumerate((32, 64, 128), 1):
        x = pool(conv_bn(x, f"plain{i}", filters, 3, activation=activation), f"plain{i}")
    return x


def apply_se(x: Tensor, name: str) -> Tensor:
    """Squeeze and excitation."""
    channels = x.shape[-1]
    gate = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}_squeeze")(x)
    gate = layers.LeakyReLU(0.3, name=f"{name}_act")(layers.Dense(channels // 8, name=f"{name}_reduce")(gate))
    return layers.Multiply(name=name)([x, layers.Dense(channels, activation="sigmoid", name=f"{name}_expand")(gate)])


def apply_msr(x: Tensor, name: str, activation: str) -> Tensor:
    """Multi-scale residual block: keeps the shape."""
    cbn, channels = partial(conv_bn, activation=activation), x.shape[-1]
    paths = [
        cbn(cbn(x, f"{name}_{path}_in", channels // 2, 1), f"{name}_{path}", channels, kernel, dilation=dilation)
        for path, kernel, dilation in (("k3", 3, 1), ("k5", 5, 1), ("d2", 3, 2))
    ]
    return layers.Add(name=name)([*paths, layers.MaxPooling2D(3, 1, "same", name=f"{name}_pool")(x)])


def apply_re(x: Tensor, name: str, activation: str) -> Tensor:
    """Reduction and expansion: half the size, twice the channels."""
    cbn, channels = partial(conv_bn, activation=activation), x.shape[-1]
    paths = [cbn(cbn(x, f"{name}_k{k}_in", channels // 4, 1), f"{name}_k{k}", channels // 2, k, 2) for k in (3, 5)]
    return layers.Concatenate(name=name)([*paths, pool(x, name)])


def hfanet(
    classes: int, size: int = 256, stem: str = "hfa", re: bool = True, se: bool = True, activation: str = "hard_silu"
) -> keras.Model:
    stems: dict[str, Callable[[Tensor, str], Tensor]] = {
        "hfa": apply_hfa_stem,
        "light": partial(apply_hfa_stem, full_size=False),
        "plain": apply_plain_stem,
    }
    if stem not in stems:
        raise UserError(f"HFA-Net's stem must be one of {', '.join(stems)}; received {stem!r}")
    if size % 32:
        raise UserError(f"HFA-Net's input size must be a multiple of 32; received {size}")
    photo = photo_input(size)
    x = stems[stem](photo, activation)
    x = apply_se(x, "se_1") if se else x
    for i, stage in enumerate("ab", 2):
        x = apply_msr(x, f"msr_{stage}", activation)
        if re:
            x = apply_re(x, f"re_{stage}", activation)
        else:
            x = conv_bn(pool(x, f"widen_{stage}"), f"widen_{stage}", 2 * x.shape[-1], 1, activation=activation)
        x = apply_se(x, f"se_{i}") if se else x
    return classifier(photo, [x], classes, "hfanet", dropout=0.2)
