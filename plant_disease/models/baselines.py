"""The papers' comparison networks: keras.applications, and those that it lacks."""

from collections.abc import Callable

import keras
from keras import KerasTensor as Tensor
from keras import layers

from plant_disease.errors import UserError
from plant_disease.models.blocks import classifier, conv_bn, imagenet_scaling, photo_input, with_timm_norms


def from_zero_to_255(x: Tensor) -> Tensor:
    return layers.Rescaling(255.0, name="scaling")(x)


def from_minus_one_to_one(x: Tensor) -> Tensor:
    return layers.Rescaling(2.0, -1.0, name="scaling")(x)


SCALINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "MobileNetV3Large": from_zero_to_255,
    "ConvNeXtBase": from_zero_to_255,
    "DenseNet121": imagenet_scaling,
    "DenseNet201": imagenet_scaling,
    "InceptionV3": from_minus_one_to_one,
    "Xception": from_minus_one_to_one,
}


def application(classes: int, size: int, network: str) -> keras.Model:
    if network not in SCALINGS:
        raise UserError(f"the network must be one of {', '.join(SCALINGS)}; received {network!r}")
    photo = photo_input(size)
    body = getattr(keras.applications, network)(
        input_shape=(size, size, 3), include_top=False, weights=None, name="body"
    )
    return classifier(photo, [body(SCALINGS[network](photo))], classes, network.lower())


def apply_dense_top(x: Tensor) -> Tensor:
    """The two 4,096-wide layers of AlexNet and VGG, ending in a 1x1 feature map."""
    x = layers.Reshape((1, 1, -1), name="flat")(x)
    for i in (1, 2):
        x = layers.Dense(4096, activation="relu", name=f"fc{i}")(layers.Dropout(0.5, name=f"fc{i}_dropout")(x))
    return x


def vgg16(classes: int, size: int) -> keras.Model:
    photo = photo_input(size)
    body = keras.applications.VGG16(input_shape=(size, size, 3), include_top=False, weights=None, name="body")
    return classifier(photo, [apply_dense_top(body(imagenet_scaling(photo)))], classes, "vgg16")


def alexnet(classes: int, size: int) -> keras.Model:
    """Krizhevsky et al. 2012, in one column."""
    photo = photo_input(size)
    x = imagenet_scaling(photo)
    for i, (filters, kernel, stride) in enumerate(((96, 11, 4), (256, 5, 1), (384, 3, 1), (384, 3, 1), (256, 3, 1)), 1):
        x = layers.Conv2D(filters, kernel, stride, "same", activation="relu", name=f"conv{i}")(x)
        x = layers.MaxPooling2D(3, 2, name=f"pool{i}")(x) if i in (1, 2, 5) else x
    return classifier(photo, [apply_dense_top(x)], classes, "alexnet")


def resnet(classes: int, size: int, depth: int) -> keras.Model:
    """ResNet-18 or -50 as timm has them (the stride on the 3x3), with its layer names, so that its weights fit."""
    photo = photo_input(size)
    x = conv_bn(imagenet_scaling(photo), "1", 64, 7, 2, activation="relu")
    x = layers.MaxPooling2D(3, 2, "same", name="stem_pool")(x)
    for stage, blocks in enumerate({18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth], 1):
        for block in range(blocks):
            name, width, stride = f"layer{stage}.{block}", 32 << stage, 2 if stage > 1 and block == 0 else 1
            steps = (
                [(width, 3, stride), (width, 3, 1)]
                if depth == 18
                else [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            )
            y = x
            for i, step in enumerate(steps, 1):
                y = conv_bn(y, f"{name}.{i}", *step, activation="relu" if i < len(steps) else None)
            if x.shape != y.shape:
                # Shifted, so that the shortcut samples the pixels that the strided 3x3 is centred on.
                x = (
                    layers.Cropping2D(((1, 0), (1, 0)), name=f"{name}.align")(x)
                    if stride > 1 and x.shape[1] % 2 == 0
                    else x
                )
                x = conv_bn(x, f"{name}.downsample", y.shape[-1], 1, stride, activation=None)
            x = layers.ReLU(name=name)(layers.Add(name=f"{name}.add")([x, y]))
    return with_timm_norms(classifier(photo, [x], classes, f"resnet{depth}"))
