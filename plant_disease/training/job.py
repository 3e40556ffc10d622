"""`train`, top to bottom: scan, decode, split, fit, calibrate, write."""

import os
import shutil
from pathlib import Path

from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.record import splits_csv, without_leaks_from
from plant_disease.datasets.scan import Sources, scan
from plant_disease.diagnosis.folder import SPLITS, ModelFolder, locate
from plant_disease.errors import UnfinishedError, UserError, require
from plant_disease.files import refuse_existing
from plant_disease.labels.names import match
from plant_disease.progress import log
from plant_disease.survey.outlines import Outlines
from plant_disease.training.add import add
from plant_disease.training.checkpoint import Checkpoint
from plant_disease.training.finish import calibrate_and_write, finish
from plant_disease.training.head_only import backbone_files, fit_head, read_features
from plant_disease.training.plan import Method, Origin, Plan, choose_backend, make_plan
from plant_disease.training.prepare import usable_split, with_classes_of
from plant_disease.training.recipe import Recipe
from plant_disease.training.resume import as_started


def train(data: Sources, subset: str | None, out: Path, origin: Origin, method: Method) -> None:
    refuse_existing(out)
    checkpoint = Checkpoint.beside(out)
    if checkpoint.begun() and not method.resume:
        raise UserError(f"{checkpoint.path} holds an earlier run: add --resume to go on with it, or remove it")
    plan = make_plan(origin, method, checkpoint.begun())
    photos = still_as_reviewed(scan(data, subset), data).hashed()
    if plan.parent:
        photos = without_leaks_from(photos, plan.parent.path / SPLITS)
        if not method.add and not origin.preset:
            point_to_add(photos, plan.parent)
    for stage in plan.recipe.stages if plan.recipe else ():
        photos = without_leaks_from(photos, locate(stage.parent) / SPLITS) if stage.parent else photos
    if method.add:
        add(photos, plan, out)
    elif plan.recipe:
        require("train", "Training a whole network", "keras")
        choose_backend()
        with checkpoint.held():
            train_whole(photos, plan, plan.recipe, checkpoint, out)
    else:
        train_head(photos, plan, out)


def still_as_reviewed(photos: Photos, data: Sources) -> Photos:
    """Without those of a review's list whose names have since gone to other photos."""
    if not (outdated := {row for one in map(Path, data) if one.is_file() for row in Outlines(one.parent).outdated()}):
        return photos
    kept = [
        (os.path.realpath(path), label) not in outdated for path, label in zip(photos.path, photos.label, strict=True)
    ]
    if not all(kept):
        log.warning(f"Left out {kept.count(False):,} photos that have been replaced since they were labelled.")
    return photos[kept]


def point_to_add(photos: Photos, parent: ModelFolder) -> None:
    classes = parent.card.classes
    shared = {found for label in photos.classes if (found := match(label, classes))}
    if shared and (lost := len(classes) - len(shared)):
        log.warning(
            f"{parent.path.name} already knows {len(shared)} of these classes. The new model will not know its other "
            f"{lost}; with --add it keeps them."
        )


def train_head(photos: Photos, plan: Plan, out: Path) -> None:
    files = backbone_files(plan, photos)
    photos, features_of = read_features(photos, plan.card, files)
    photos = usable_split(photos, plan.seed)
    features = features_of(photos)
    card, layer = fit_head(with_classes_of(plan.card, photos), photos, features)
    calibrate_and_write(out, card, layer, photos, features, files | {SPLITS: splits_csv(photos)})


def train_whole(photos: Photos, plan: Plan, recipe: Recipe, checkpoint: Checkpoint, out: Path) -> None:
    import keras

    from plant_disease.models.store import Trained
    from plant_disease.training.forecast import forecast
    from plant_disease.training.stages import train_stages

    if not (resuming := checkpoint.begun()):
        forecast(photos, plan.card, recipe)
    decoded = cached(photos, recipe.cache_size(plan.card))
    photos = usable_split(decoded, plan.seed, recipe.draw.drop_conflicts)
    if resuming:
        photos, card = as_started(checkpoint, plan.card, decoded, photos), checkpoint.card()
    else:
        card = with_classes_of(plan.card, photos)
    parent, teacher = (Trained.of(folder) if folder else None for folder in (plan.parent, plan.teacher))
    train_stages(photos, card, recipe, checkpoint, plan.seed, parent, teacher)
    if keras.backend.backend() != "tensorflow":
        raise UnfinishedError(
            f"Trained {checkpoint.path}. Where TensorFlow is installed, "
            "`plant-disease finish` makes a model folder of it."
        )
    finish(checkpoint, photos, out)
    shutil.rmtree(checkpoint.path)
