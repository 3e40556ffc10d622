"""What a large pretrained network sees in each field photo, computed once: a CPU cannot ask it at each step."""

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import PCA

from plant_disease.datasets.photos import LAB, Photos
from plant_disease.errors import UserError
from plant_disease.models.networks import preset_card
from plant_disease.models.store import build, load_pretrained
from plant_disease.training.batches import Batches, Lessons
from plant_disease.training.checkpoint import Checkpoint, Progress
from plant_disease.training.engine import find_engine
from plant_disease.training.linear import fit_linear
from plant_disease.training.start import keras_features

PER_CLASS = 200  # Photos of one data set and class that are read.
WIDTH = 256  # Directions of the features that are taught.


def taught_photos(train: Photos) -> Photos:
    """Lab photos get no lesson: their views are cut out and pasted, and look nothing like the photo."""
    return train[train.setting != LAB].changed(split="train").at_most(0, train=PER_CLASS)


def read_once(photos: Photos, preset: str, checkpoint: Checkpoint) -> np.ndarray:
    name = f"lessons-{preset}.safetensors"
    if checkpoint.has(name):
        return checkpoint.load(name)[0]["features"].astype(np.float32)
    card, engine = preset_card(preset, photos.classes), find_engine()
    with engine.precision():
        network = build(card)
        if not load_pretrained(network, card):
            raise UserError(f"a recipe's lessons must name a pretrained preset; received {preset!r}")
        features = keras_features(network, Batches(photos, card, 8)).astype(np.float16)
    if engine.host == 0:
        checkpoint.save(name, {"features": features}, Progress())
    return features.astype(np.float32)


def lessons_for(train: Photos, classes: list[str], preset: str, checkpoint: Checkpoint) -> Lessons:
    read = taught_photos(train)
    if len(read.classes) < 2:
        raise UserError("a recipe with lessons needs field photos of at least two classes")
    features = read_once(read, preset, checkpoint)
    kernel, bias = fit_linear(features, read.class_numbers(classes), len(classes), 0.003)
    main = PCA(min(WIDTH, *features.shape), random_state=0).fit(features)
    # Half whitened: the few directions that tell the sources apart would otherwise be most of the lesson.
    taught = main.transform(features) / (main.explained_variance_ + 1e-6) ** 0.25
    row_of = {path: row for row, path in enumerate(read.path)}
    rows = np.array([row_of.get(path, -1) for path in train.path])
    return Lessons(rows, softmax(features @ kernel + bias, 1).astype(np.float32), taught.astype(np.float32))
