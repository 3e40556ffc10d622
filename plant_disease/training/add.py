"""`train --add`: teach a model local photos, new conditions or a new crop, and keep what it knew."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from plant_disease.datasets.photos import FIELD, Photos, mapped
from plant_disease.datasets.record import extended_record
from plant_disease.datasets.split import split
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import MEMORY, SPLITS, ModelFolder, write_folder
from plant_disease.diagnosis.head import Head, softmax
from plant_disease.diagnosis.records import Addition, Change
from plant_disease.diagnosis.runner import Runner
from plant_disease.diagnosis.verdict import Judge
from plant_disease.errors import UserError
from plant_disease.evaluation.scores import held_out_scores, scorer, scores
from plant_disease.imaging.decode import squash
from plant_disease.labels.adopt import adopted
from plant_disease.labels.label import display
from plant_disease.progress import log
from plant_disease.survey.error_rates import count_errors
from plant_disease.training.calibrate import familiar
from plant_disease.training.head_only import backbone_files, read_features
from plant_disease.training.linear import RULED_OUT, Linear, dealt_folds
from plant_disease.training.memory import Memory
from plant_disease.training.plan import Plan
from plant_disease.training.rehearse import Rehearsal

NEW_CLASS_THRESHOLD = 0.7
FEW_PHOTOS, FEW_PHOTOS_THRESHOLD = 8, 0.9  # A new class with fewer photos needs this confidence.


def add(photos: Photos, plan: Plan, out: Path) -> None:
    parent = plan.parent
    assert parent
    memory, files, old = Memory.read(parent), backbone_files(plan, photos), parent.card.classes
    photos = photos.changed(label=mapped(photos.label, lambda name: adopted(name, old)))
    photos, views_of = read_features(photos, parent.card, files, from_all_sides)
    photos = split(photos, plan.seed, (1, 0, 0))  # Few photos are all needed, so they take turns at being held back.
    if not (train := photos.side("train")):
        raise UserError("there is nothing to add: every photo is a validation or test photo")
    card = widened(parent.card, train)
    photos = photos.of_classes(card.classes)
    views, labels, plain = views_of(train), train.class_numbers(card.classes), views_of(photos)[:, 0]
    features = views[:, 0]

    rehearsed, checks = memory[~memory.held], memory[memory.held]
    rehearsal = Rehearsal(calibrated(parent.head), rehearsed.features, len(card.classes))
    head = familiar(rehearsal.fit(views, labels), np.r_[rehearsed.features, features])
    card = replace(card, max_novelty=novelty_limit(parent, head, checks.features))

    held, probabilities = held_back(rehearsal, train, views, labels)
    local = change(parent, card, head, features[held], labels[held], probabilities)
    if len(held):  # A survey needs a new crop's own error rates. A known crop keeps those from more photos.
        card = replace(card, error_counts=count_errors(card, probabilities, labels[held]) | card.error_counts)
    known = change(parent, card, head, checks.features, checks.labels, head.probabilities(head.logits(checks.features)))
    added = Addition(card.classes[len(old) :], len(train), local, known)
    card = replace(card, training=replace(plan.card.training, added=added))
    card = replace(card, scores=held_out_scores(photos, scorer(card, head, photos, plain)))
    files[MEMORY] = (memory + Memory.of(photos, plain, card.classes)).to_bytes()
    write_folder(out, card, head, files | {SPLITS: extended_record(photos, parent.path / SPLITS)})


def from_all_sides(runner: Runner, pixels: np.ndarray) -> np.ndarray:
    """The features of a photo, and of it turned, mirrored and from closer: a few photos then go further."""
    edge = len(pixels) // 8
    closer = squash(Image.fromarray(pixels[edge:-edge, edge:-edge]), len(pixels))
    views = pixels, pixels.swapaxes(0, 1), closer[::-1, ::-1]
    return np.array([runner.features(np.ascontiguousarray(view)) for view in views])


def widened(card: Card, train: Photos) -> Card:
    """With the new classes after the old ones, whose numbers stay."""
    counts = {label: len(rows) for label, rows in train.rows_by("label").items()}
    if new := sorted(set(counts) - set(card.classes)):
        log.info(f"New classes: {'; '.join(map(display, new))}.")
    thresholds = {
        label: max(NEW_CLASS_THRESHOLD if counts[label] >= FEW_PHOTOS else FEW_PHOTOS_THRESHOLD, card.min_confidence)
        for label in new
    }
    in_the_field = set(train.label[train.setting == FIELD])
    return replace(
        card,
        classes=card.classes + new,
        min_confidence_by_class=card.min_confidence_by_class | thresholds,
        lab_only=sorted({*card.lab_only, *new} - in_the_field),
    )


def calibrated(head: Head) -> Linear:
    return head.kernel / head.temperature, head.bias / head.temperature


def novelty_limit(parent: ModelFolder, head: Head, features: np.ndarray) -> float:
    """The parent's, on the new head's scale."""
    return parent.card.max_novelty * float(np.mean(head.novelty(features)) / np.mean(parent.head.novelty(features)))


def held_back(
    rehearsal: Rehearsal, photos: Photos, views: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that could be held back, and their probabilities from layers that were fitted without them."""
    rows, logits = [np.zeros(0, int)], [np.zeros((0, len(rehearsal.bias)), np.float32)]
    for fit, held in dealt_folds(photos, 4):
        kernel, bias = rehearsal.fit(views[fit], labels[fit])
        rows.append(np.flatnonzero(held))
        logits.append(views[held, 0] @ kernel + bias)
    return np.concatenate(rows), softmax(np.concatenate(logits))


def change(
    parent: ModelFolder, card: Card, head: Head, features: np.ndarray, labels: np.ndarray, after: np.ndarray
) -> Change | None:
    if not len(labels):
        return None
    old, judge = parent.head, Judge(parent.card)
    before = old.probabilities(old.logits(features))
    verdicts = judge.verdicts(before, old.novelty(features))
    before = np.pad(before, ((0, 0), (0, len(card.classes) - before.shape[1])), constant_values=np.exp(RULED_OUT))
    return Change(
        scores(before, verdicts, labels).rounded(),
        scores(after, Judge(card).verdicts(after, head.novelty(features)), labels).rounded(),
    )
