"""Learning from a larger model's logits and features, on the same augmented view."""

from typing import Any

import keras
from keras import ops

from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.errors import UserError
from plant_disease.models.blocks import with_features
from plant_disease.models.store import restore

SOFTNESS = 2.0
LOGIT_WEIGHT, FEATURE_WEIGHT = 4.0, 8.0


class Student(keras.Model):
    """Returns the student's logits, and while training adds the losses that pull it towards the teacher."""

    def __init__(self, student: keras.Model, card: Card, teacher: ModelFolder) -> None:
        super().__init__()
        if teacher.card.classes != card.classes or teacher.card.iace != card.iace:
            raise UserError(f"the teacher {teacher.path} must have the same classes, and use of IACE, as the new model")
        self.student, self.teacher = with_features(student), with_features(restore(teacher))
        self.teacher.trainable = False
        self.teacher_size, self.teacher_temperature = teacher.card.size, float(teacher.head.temperature)
        self.bridge = keras.layers.Dense(len(teacher.head.kernel), use_bias=False, dtype="float32")
        self.bridge.build(self.student.output[1].shape)
        self.built = True

    def call(self, photos: Any, training: bool = False) -> Any:
        logits, features = self.student(photos, training=training)
        if training:
            resized = ops.image.resize(photos, (self.teacher_size, self.teacher_size))
            soft, wanted = (ops.stop_gradient(ops.cast(x, "float32")) for x in self.teacher(resized, training=False))
            targets = ops.softmax(soft / self.teacher_temperature / SOFTNESS)
            self.add_loss(
                LOGIT_WEIGHT * ops.mean(ops.categorical_crossentropy(targets, logits / SOFTNESS, from_logits=True))
            )
            opposed = keras.losses.cosine_similarity(wanted - ops.mean(wanted, 0), self.bridge(features))
            self.add_loss(FEATURE_WEIGHT * (1 + ops.mean(opposed)))
        return logits
