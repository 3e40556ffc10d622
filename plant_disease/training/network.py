"""Train a whole network into a checkpoint. Runs on any Keras backend, without LiteRT."""

from collections.abc import Sequence

import keras
import numpy as np

from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.card import Card
from plant_disease.errors import UserError
from plant_disease.models.blocks import layers_up_to
from plant_disease.models.rewire import rewired
from plant_disease.models.store import Trained, arrays, assign, build
from plant_disease.training.batches import Batches, Lessons, TrainingBatches
from plant_disease.training.checkpoint import STATE, Checkpoint
from plant_disease.training.distil import Learner, Student
from plant_disease.training.engine import Engine, find_engine
from plant_disease.training.fit import Run
from plant_disease.training.last_head import fit_last_head
from plant_disease.training.recipe import Recipe
from plant_disease.training.start import few_of, starting_weights, warm_head
from plant_disease.training.trainer import Trainer


def train_network(
    photos: Photos,
    card: Card,
    recipe: Recipe,
    checkpoint: Checkpoint,
    seed: int,
    parents: Sequence[Trained] = (),
    teacher: Trained | Lessons | None = None,
) -> dict[str, np.ndarray]:
    """`photos` are cached and split. A checkpoint that holds a state is resumed. Returns the last state."""
    train, val = photos.side("train"), photos.side("val")
    engine = find_engine()
    keras.utils.set_random_seed(seed)
    with engine.precision():
        network = build(card)
        all_trained, has_head = starting_weights(network, card, parents, recipe.start.pretrained)
        if recipe.start.refit and not (has_head or recipe.start.join):
            raise UserError("refit needs a trained head: a stage's, or that of a --from model with these classes")
        if recipe.start.head_only:
            fit_last_head(network, card, recipe.start, parents, photos, checkpoint, seed)
            return arrays(network)
        if recipe.start.warm_head and all_trained and not has_head and not checkpoint.has(STATE):
            warm_head(network, Batches(few_of(train, seed), card, recipe.length.batch))
        with engine.spread():
            network = assign(build(card), arrays(network)) if engine.devices > 1 else network
            trainer = trainer_for(network, card, recipe, all_trained, teacher, engine)
            fed = card.resized(fed_size(card, recipe, teacher.card)) if isinstance(teacher, Trained) else card
            batches = TrainingBatches(train, fed, recipe, seed, teacher if isinstance(teacher, Lessons) else None)
            rate = (recipe.update.pretrained_rate if all_trained else None) or recipe.update.learning_rate
            trainer.prepare(recipe, rate, recipe.length.epochs * batches.steps, engine)
            checks = Batches(
                val, fed, recipe.length.batch // trainer.pieces, even_sources=recipe.length.validation == "field"
            )
            if isinstance(trainer, Learner) and parents:
                trainer.take_bridge(parents[-1])
            run = Run(network, trainer, checkpoint, engine)
            run.fit(batches, checks)
            return run.state()


def fed_size(card: Card, recipe: Recipe, teacher: Card) -> int:
    """A student smaller than its teacher scales the source itself: scaled twice, its views would be blurrier."""
    return max(teacher.size, recipe.views.source_size) if card.size < teacher.size else card.size


def trainer_for(
    network: keras.Model,
    card: Card,
    recipe: Recipe,
    all_trained: bool,
    teacher: Trained | Lessons | None,
    engine: Engine,
) -> Trainer:
    if recipe.start.freeze_up_to:
        if recipe.start.freeze_up_to not in (layer.name for layer in network.layers):
            raise UserError(f"freeze_up_to must name a layer of {network.name}; received {recipe.start.freeze_up_to!r}")
        for layer in layers_up_to(network, recipe.start.freeze_up_to):
            layer.trainable = False
    fixed = [layer for layer in network.layers if not layer.trainable or (all_trained and recipe.start.fix_statistics)]
    quick = rewired(network, fixed, recipe.views.residual_crop, engine.kernels)
    if isinstance(teacher, Lessons):
        return Learner(quick, card, teacher.features.shape[1], recipe.objective)
    return Student(quick, card, teacher, recipe.objective, engine.kernels) if teacher else Trainer(quick)
