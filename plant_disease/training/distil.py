"""Learning from another model's logits and features, on the same augmented view."""

from typing import Any

import keras
import numpy as np
from keras import ops

from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.models.blocks import last_maps, with_features
from plant_disease.models.rewire import Kernels, rewired
from plant_disease.models.store import Trained, assign, build
from plant_disease.training.linear import RULED_OUT
from plant_disease.training.recipe import Objective
from plant_disease.training.start import with_inputs
from plant_disease.training.trainer import Trainer

SOFTNESS = 2.0
LOGIT_WEIGHT = 4.0


def resized(photos: Any, size: int) -> Any:
    return photos if photos.shape[1] == size else ops.image.resize(photos, (size, size), antialias=True)


class Mean(keras.losses.Loss):
    """A mean over photos that, as any Keras loss does, allows for the number of replicas."""

    def call(self, _: Any, values: Any) -> Any:
        return values


class Learner(Trainer):
    """Returns the network's logits and features, joined. In training, its loss also pulls them towards a teacher's.

    It takes photos of any size. This one finds the teacher's features in the targets, where a photo has a lesson.
    """

    def __init__(self, student: keras.Model, card: Card, width: int, objective: Objective) -> None:
        super().__init__(with_features(student))
        self.size, self.objective, self.classes = card.size, objective, len(card.classes)
        self.bridge = keras.layers.Dense(width, use_bias=False, dtype="float32")
        self.bridge.build(self.network.output[1].shape)

    def take_bridge(self, stage: Trained) -> None:
        """An earlier stage's state holds its bridge, if it had one, first among the variables beside the network's.

        Where that stage had only the last of this network's paths, the others start with no say.
        """
        earlier, (rows, width) = stage.arrays.get("extra/0", np.zeros(0)), self.bridge.kernel.shape
        if earlier.shape[1:] == (width,) and len(earlier) <= rows:
            self.bridge.kernel.assign(with_inputs(earlier, rows))

    def call(self, photos: Any, training: bool = False) -> Any:
        parts = self.network(resized(photos, self.size), training=training)
        return ops.concatenate([ops.cast(part, "float32") for part in parts], 1)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, y, y_pred[:, : self.classes], sample_weight)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True) -> Any:
        logits, features = y_pred[:, : self.classes], y_pred[:, self.classes :]
        own = super().compute_loss(x, y, logits, sample_weight, training)
        if not training:
            return own
        pulls = self.pulls(x, y, logits, features)
        return own + Mean(dtype="float32")(pulls, pulls)

    def pulls(self, x: Any, y: Any, logits: Any, features: Any) -> Any:
        wanted = ops.reshape(y[:, 2:], (-1, (y.shape[1] - 2) * self.classes))[:, : self.bridge.units]
        taught = ops.cast(ops.any(wanted != 0, 1), "float32")
        return self.objective.feature_weight * (taught + keras.losses.cosine_similarity(wanted, self.bridge(features)))


class Student(Learner):
    """Asks the teacher about each view, at the teacher's own size.

    The teacher's logits have no say on its lab-only classes, which it would rule out on every field-like photo.
    """

    def __init__(
        self, student: keras.Model, card: Card, teacher: Trained, objective: Objective, kernels: Kernels
    ) -> None:
        super().__init__(student, card, len(teacher.arrays["logits/kernel"]), objective)
        if set(card.classes) - set(teacher.card.classes) or teacher.card.iace != card.iace:
            raise UserError("the teacher must know all of the classes, and agree on IACE")
        taught = assign(build(teacher.card), teacher.arrays)
        self.side = min(grid.shape[1] for model in (student, taught) for grid in last_maps(model))
        self.network = self.with_cells(student)
        self.teacher = self.with_cells(rewired(taught, taught.layers, kernels=kernels))
        self.teacher.trainable = False
        self.teacher_size = teacher.card.size
        self.unproven = np.float32(np.isin(card.classes, teacher.card.lab_only) & (card.lab_only != card.classes))
        self.columns = np.array([teacher.card.classes.index(label) for label in card.classes], np.int32)

    def with_cells(self, model: keras.Model) -> keras.Model:
        """Returns the logits, the features and, if they count, the last maps' cells on the grid that all share."""
        outputs = with_features(model).outputs
        if self.objective.cell_weight:
            grids = [resized(ops.cast(grid, "float32"), self.side) for grid in last_maps(model)]
            outputs = [*outputs, keras.layers.Flatten(dtype="float32")(ops.concatenate(grids, -1))]
        return keras.Model(model.input, outputs)

    def pulls(self, x: Any, y: Any, logits: Any, features: Any) -> Any:
        taught = self.teacher(resized(x, self.teacher_size), training=False)
        soft, *parts = (ops.stop_gradient(ops.cast(part, "float32")) for part in taught)
        soft = ops.take(soft, self.columns, axis=1)
        hidden, trusted = RULED_OUT * self.unproven, 1 - ops.sum(y[:, 0] * self.unproven, 1)
        apart = ops.categorical_crossentropy(ops.softmax(soft / SOFTNESS + hidden), logits / SOFTNESS + hidden, True)
        cells = self.side**2 if self.objective.cell_weight else 0
        own, wanted = (  # The whole photo's features, then each cell's.
            ops.reshape(flat, (-1, 1 + cells, width))
            for flat, width in zip((features, ops.concatenate(parts, 1)), self.bridge.kernel.shape, strict=True)
        )
        opposed = 1 + keras.losses.cosine_similarity(wanted - ops.mean(wanted, 0), self.bridge(own))
        weights = [self.objective.feature_weight, *(self.objective.cell_weight / cells for _ in range(cells))]
        return LOGIT_WEIGHT * trusted * apart + ops.sum(opposed * np.array(weights, np.float32), 1)
