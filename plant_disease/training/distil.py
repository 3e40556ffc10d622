"""Learning from another model's logits and features, on the same augmented view."""

from typing import Any

import keras
import numpy as np
from keras import ops

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.errors import UserError
from plant_disease.models.blocks import with_features
from plant_disease.models.store import restore

SOFTNESS = 2.0
LOGIT_WEIGHT = 4.0


class Student(keras.Model):
    """Returns the student's logits and features, joined; in training its loss also pulls them towards the teacher's.

    The teacher's logits have no say on its lab-only classes, which it would rule out on every field-like photo.
    """

    def __init__(self, student: keras.Model, card: Card, teacher: ModelFolder, feature_weight: float) -> None:
        super().__init__()
        if set(card.classes) - set(teacher.card.classes) or teacher.card.iace != card.iace:
            raise UserError(f"the teacher {teacher.path} must know all of the classes, and agree on IACE")
        self.student, self.teacher = with_features(student), with_features(restore(teacher))
        self.teacher.trainable = False
        self.teacher_size, self.feature_weight, self.classes = teacher.card.size, feature_weight, len(card.classes)
        self.unproven = np.float32(np.isin(card.classes, teacher.card.lab_only) & (card.lab_only != card.classes))
        self.columns = np.array([teacher.card.classes.index(label) for label in card.classes], np.int32)
        self.bridge = keras.layers.Dense(len(teacher.head.kernel), use_bias=False, dtype="float32")
        self.bridge.build(self.student.output[1].shape)
        self.built = True

    def call(self, photos: Any, training: bool = False) -> Any:
        return ops.concatenate([ops.cast(part, "float32") for part in self.student(photos, training=training)], 1)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        return super().compute_metrics(x, y, y_pred[:, : self.classes], sample_weight)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, training: bool = True) -> Any:
        logits, features = y_pred[:, : self.classes], y_pred[:, self.classes :]
        own = super().compute_loss(x, y, logits, sample_weight, training)
        if not training:
            return own
        resized = ops.image.resize(x, (self.teacher_size, self.teacher_size))
        soft, wanted = (ops.stop_gradient(ops.cast(part, "float32")) for part in self.teacher(resized, training=False))
        soft = ops.take(soft, self.columns, axis=1)
        hidden, trusted = -30 * self.unproven, 1 - ops.sum(y[:, 0] * self.unproven, 1)
        apart = ops.categorical_crossentropy(ops.softmax(soft / SOFTNESS + hidden), logits / SOFTNESS + hidden, True)
        opposed = keras.losses.cosine_similarity(wanted - ops.mean(wanted, 0), self.bridge(features))
        return own + ops.mean(LOGIT_WEIGHT * trusted * apart + self.feature_weight * (1 + opposed))
