"""Train a whole network into a checkpoint. Runs on any Keras backend, without LiteRT."""

import keras
import pandas as pd

from plant_disease.datasets.record import splits_csv
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.errors import UserError
from plant_disease.models.blocks import layers_up_to
from plant_disease.models.pretrained import load_pretrained
from plant_disease.models.rewire import rewired
from plant_disease.models.store import Trained, arrays, assign, build
from plant_disease.training.batches import Batches, TrainingBatches
from plant_disease.training.checkpoint import STATE, Checkpoint
from plant_disease.training.distil import Student
from plant_disease.training.engine import find_engine
from plant_disease.training.fit import Run, compile_for
from plant_disease.training.recipes import Recipe
from plant_disease.training.start import WARM_PHOTOS, inherit, warm_head


def train_network(
    photos: pd.DataFrame,
    card: Card,
    recipe: Recipe,
    checkpoint: Checkpoint,
    seed: int,
    parent: Trained | None = None,
    teacher: ModelFolder | None = None,
) -> None:
    """`photos` are cached and split. A checkpoint that holds a state is resumed."""
    train, val = (photos[photos.split == side] for side in ("train", "val"))
    found = find_engine()
    keras.utils.set_random_seed(seed)
    network = build(card)
    trained, has_head = inherit(network, card, parent) if parent else ([], False)
    if not parent and recipe.pretrained:
        trained = load_pretrained(network, card)
    all_trained = all(layer in trained for layer in layers_up_to(network, "features") if layer.weights)
    if recipe.warm_head and all_trained and not has_head and not checkpoint.has(STATE):
        few = train.sample(frac=1, random_state=seed).groupby("label").head(max(WARM_PHOTOS // len(card.classes), 2))
        warm_head(network, Batches(few, card, recipe.batch))
    with found.scope():
        network = assign(build(card), arrays(network)) if found.gpu or found.devices > 1 else network
        if recipe.freeze_up_to:
            if recipe.freeze_up_to not in (layer.name for layer in network.layers):
                raise UserError(f"freeze_up_to must name a layer of {network.name}; received {recipe.freeze_up_to!r}")
            for layer in layers_up_to(network, recipe.freeze_up_to):
                layer.trainable = False
        fixed = [layer for layer in network.layers if not layer.trainable or (all_trained and recipe.fix_statistics)]
        trainer = rewired(network, fixed, recipe.residual_crop)
        trainer = Student(trainer, card, teacher, recipe.feature_weight) if teacher else trainer
        batches = TrainingBatches(train, card, recipe, seed)
        rate = (recipe.pretrained_rate if all_trained else None) or recipe.learning_rate
        compile_for(trainer, recipe, rate, recipe.epochs * batches.steps, found)
        if found.host == 0 and not checkpoint.has(STATE):
            checkpoint.create(card, splits_csv(photos))
        Run(network, trainer, checkpoint, found).fit(batches, Batches(val, card, recipe.batch))
