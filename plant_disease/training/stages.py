"""A recipe's stages, one after another. Each has a checkpoint of its own, inside the run's."""

from dataclasses import replace
from functools import cache

import keras

from plant_disease.datasets.photos import Photos
from plant_disease.datasets.record import splits_csv
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.diagnosis.records import Training
from plant_disease.models.store import Trained
from plant_disease.progress import log
from plant_disease.training.batches import Lessons
from plant_disease.training.checkpoint import STATE, Checkpoint, Progress
from plant_disease.training.engine import find_engine
from plant_disease.training.lessons import lessons_for
from plant_disease.training.network import train_network
from plant_disease.training.recipe import PARENT, Recipe
from plant_disease.training.start import blended


def train_stages(
    photos: Photos,
    card: Card,
    recipe: Recipe,
    checkpoint: Checkpoint,
    seed: int,
    parent: Trained | None = None,
    teacher: Trained | None = None,
) -> None:
    """`photos` are cached and split. Whatever the checkpoint already holds is not done again."""
    if find_engine().host == 0 and not checkpoint.begun():
        checkpoint.create(card, splits_csv(photos))
    done = {PARENT: parent} if parent else {}

    def parents(network: Card, part: Recipe) -> list[Trained]:
        """The run's parent; then the recipe's blend, or else the stages that trained one of this network's paths."""
        related = [
            one for one in done.values() if one is parent or set(one.card.network_paths) & set(network.network_paths)
        ]
        if not (names := [name for name in done if name in part.start.blend]):
            return related
        mean = blended([done[name] for name in names], [part.start.blend[name] for name in names])
        return [parent, mean] if parent else [mean]

    @cache
    def lessons(preset: str) -> Lessons:
        return lessons_for(photos.side("train"), card.classes, preset, checkpoint)

    def teacher_in(part: Recipe) -> Trained | Lessons | None:
        """A teacher that sees each view takes the place of stored lessons."""
        return teacher or (lessons(part.objective.lessons) if part.objective.lessons else None)

    for number, stage in enumerate(recipe.stages, 1):
        own, its_card = checkpoint.stage(stage.name), replace(stage.card(card), training=Training())
        log.info(f"Stage {number} of {len(recipe.stages) + 1}: {stage.name}")
        weights, progress = own.load(STATE) if own.has(STATE) else ({}, Progress())
        if len(progress.history) < stage.recipe.length.epochs:
            own_parent = [Trained.of(ModelFolder(stage.parent))] if stage.parent else []
            given = (own_parent, None) if stage.teaches else (parents(its_card, stage.recipe), teacher_in(stage.recipe))
            weights = train_network(photos, its_card, stage.recipe, own, seed + number, *given)
            keras.backend.clear_session()
        if stage.teaches:
            teacher = Trained(its_card, weights)
        else:
            done[stage.name] = Trained(its_card, weights)
    if recipe.stages:
        log.info("Last stage")
    train_network(photos, card, recipe, checkpoint, seed, parents(card, recipe), teacher_in(recipe))
