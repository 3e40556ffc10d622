"""A steadier head: the trained one, mixed with two that are fitted to the end on unchanged photos."""

import numpy as np

from plant_disease.datasets.photos import LAB, Photos
from plant_disease.errors import UserError
from plant_disease.training.linear import Linear, fit_discriminant, fit_linear

LAB_PHOTOS = 60  # Of a class. More would drown its field photos.
SHARES = (0.5, 0.25, 0.25)  # The trained head's, the discriminant's and the regression's, chosen on validation.
STRENGTH = 0.03


def refit_photos(train: Photos, seed: int) -> Photos:
    lab = train.setting == LAB
    return Photos.join([train[~lab], train[lab].at_most(seed, train=LAB_PHOTOS)])


def refitted_head(trained: Linear, features: np.ndarray, labels: np.ndarray) -> Linear:
    """Each head's logits are first brought to the spread of the trained one's.

    The new heads are more often right on the training sources, and the trained one on others, so it keeps half.
    """
    classes = len(trained[1])
    if len(np.unique(features, axis=0)) <= len(set(labels)):
        raise UserError("refit needs several photos of a class that the network tells apart")
    heads = trained, fit_discriminant(features, labels, classes), fit_linear(features, labels, classes, STRENGTH)
    spreads = np.array([(features @ kernel + bias).std(1).mean() for kernel, bias in heads])
    says = (SHARES / spreads * spreads[0]).astype(np.float32)
    kernel, bias = (np.tensordot(says, parts, 1) for parts in zip(*heads, strict=True))
    return kernel, bias
