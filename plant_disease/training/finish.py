"""The last steps of every run: convert, calibrate, score, and write the model folder."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from plant_disease.datasets.photos import Photos, mapped
from plant_disease.datasets.reading import read_each, readable
from plant_disease.datasets.record import as_recorded
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.folder import BACKBONE, MEMORY, QUICK, RANGES, SPLITS, WEIGHTS, write_folder
from plant_disease.diagnosis.regions import blemishes, region_features
from plant_disease.diagnosis.runner import Runner, pooled, prepare
from plant_disease.diagnosis.verdict import Judge
from plant_disease.errors import ExportError, UserError, require
from plant_disease.evaluation.scores import crop_records, held_out_parts, held_out_scores, scorer
from plant_disease.files import refuse_existing
from plant_disease.imaging.decode import squash
from plant_disease.imaging.sample import sample_leaf
from plant_disease.labels.names import match
from plant_disease.training.calibrate import calibrate
from plant_disease.training.caution import slow_to_clear
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint
from plant_disease.training.linear import Linear
from plant_disease.training.memory import KEPT, Memory
from plant_disease.training.recipes import from_dict

FAMILIAR_PHOTOS = 800  # Training photos that describe what the model knows.


def calibrate_and_write(
    out: Path,
    card: Card,
    layer: Linear,
    photos: Photos,
    features: np.ndarray,
    files: Mapping[str, bytes],
    region_logits: np.ndarray | None = None,
) -> Card:
    card, head = calibrate(card, layer, photos, features)
    blemish: Any = 0
    if region_logits is not None:
        blemish = blemishes(head, Judge(card), region_logits)
        card = slow_to_clear(card, head, photos, features, blemish)
    scores_of = scorer(card, head, photos, features, blemish)
    card = card.noting(crops=crop_records(card, photos, scores_of) or None)
    card = replace(card, scores=held_out_scores(photos, scores_of))
    write_folder(out, card, head, {**files, MEMORY: Memory.of(photos, features, card.classes).to_bytes()})
    return card


def converted(card: Card, weights: Mapping[str, np.ndarray], paths: list[str]) -> dict[str, bytes]:
    """The backbone's files, once LiteRT has given Keras's features for a drawn leaf."""
    require("train", "Converting a model", "tensorflow")
    from plant_disease.export.convert import backbone
    from plant_disease.export.int8 import measure_ranges
    from plant_disease.export.quick import quick_backbone
    from plant_disease.models.blocks import with_features
    from plant_disease.models.store import assign, build, halved

    weights = halved(weights)
    model = assign(build(card), weights)
    content, pixels = backbone(model), squash(sample_leaf(), card.size)
    wanted = np.asarray(with_features(model)(prepare(pixels, card)[None])[1][0])
    gap = np.linalg.norm(Runner(content, card).features(pixels) - wanted) / (np.linalg.norm(wanted) + 1e-12)
    if not gap < 0.05:
        raise ExportError(f"the converted backbone's features are {gap:.1%} away from Keras's; the limit is 5%")
    body = {name: value for name, value in weights.items() if not name.startswith("logits/")}
    quick = quick_backbone(content, card, paths)
    return {
        BACKBONE: content,
        WEIGHTS: safetensors.numpy.save(body),
        RANGES: json.dumps(measure_ranges(model, card, paths)).encode(),
        **({QUICK: quick} if quick else {}),
    }


def path_scores(
    card: Card, layer: Linear, widths: list[int], photos: Photos, features: np.ndarray
) -> dict[str, dict[str, float]]:
    """Each path's top-1 by "dataset/split", with the other paths held at their mean over the training photos."""
    usual, owners = features[photos.split == "train"].mean(0), np.repeat(card.network_paths, widths)
    labels, found = photos.class_numbers(card.classes), {}
    for path in card.network_paths:
        right = (np.where(owners == path, features, usual) @ layer[0] + layer[1]).argmax(1) == labels
        found[path] = {part: round(float(right[rows].mean()), 4) for part, rows in held_out_parts(photos).items()}
    return found


def finish_weights(
    card: Card, weights: Mapping[str, np.ndarray], photos: Photos, out: Path, records: Mapping[str, bytes]
) -> Card:
    """A model folder from trained weights and the split photos that they were trained and chosen on."""
    train = photos.side("train")
    each = max(KEPT["train"], FAMILIAR_PHOTOS // len(train.rows_by("dataset", "label")))
    train = train.at_most(0, train=each).shuffled(0)
    photos = Photos.join([train, photos.side("val", "test")])
    files = converted(card, weights, list(train.path))
    runner = Runner(files[BACKBONE], card)
    layer = weights["logits/kernel"].astype(np.float32), weights["logits/bias"]

    def seen(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        maps = runner.maps(pixels)
        return pooled(maps), np.einsum("rd,dc->rc", region_features([grid[None] for grid in maps]), layer[0]) + layer[1]

    photos, found = readable(photos, list(read_each(list(photos.path), card.size, seen, "Scoring")))
    features, regions = np.array([one[0] for one in found]), np.concatenate([one[1] for one in found])
    widths = [grid.shape[-1] for grid in runner.maps(squash(sample_leaf(), card.size))]
    if len(widths) > 1:
        alone = path_scores(card, layer, widths, photos, features)
        card = card.noting(paths_alone=alone)
    return calibrate_and_write(out, card, layer, photos, features, {**files, **records}, regions)


def finish(checkpoint: Checkpoint, photos: Photos, out: Path) -> Card:
    """`photos` are the run's, wherever they lie now; each gets the side that it had then."""
    refuse_existing(out)
    card = checkpoint.card()
    weights, best = checkpoint.load(BEST)
    progress = checkpoint.load(STATE)[1] if checkpoint.has(STATE) else best
    photos = as_recorded(photos, checkpoint.path / SPLITS)
    photos = photos.changed(label=mapped(photos.label, lambda label: match(label, card.classes))).of_classes(
        card.classes
    )
    if not {"train", "val"} <= set(photos.split):
        raise UserError(f"these are not the photos that {checkpoint.path} was trained and validated on")
    assert isinstance(card.training.recipe, dict)
    recipe = from_dict(card.training.recipe)
    parts = [(stage.name, stage.recipe, checkpoint.stage(stage.name).load(STATE)[1]) for stage in recipe.stages]
    parts.append(("last", recipe, progress if progress.history else best))
    seconds = sum(done.seconds for *_, done in parts)
    card = card.noting(
        steps=sum(done.step for *_, done in parts),
        best_epoch=len(best.history),
        seconds=round(seconds),
        photos_per_second=round(sum(done.step * part.length.batch for _, part, done in parts) / seconds, 1),
        hardware=progress.hardware,
    )
    history = pd.concat([pd.DataFrame(done.history).assign(stage=name) for name, _, done in parts])
    records = {
        SPLITS: (checkpoint.path / SPLITS).read_bytes(),
        "history.csv": history.to_csv(index=False, float_format="%.5g").encode(),
        "curves.png": curves(history),
    }
    return finish_weights(card, weights, photos, out, records)


def curves(history: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.5), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for i, (stage, part) in enumerate(history.reset_index(drop=True).groupby("stage", sort=False)):
            axes.plot(part.index + 1, part[name], ".-", color="C0", label=None if i else "training")
            axes.plot(part.index + 1, part[f"val_{name}"], ".--", color="C1", label=None if i else "validation")
            if len(part) < len(history):
                axes.text(part.index[0] + 1, 1.01, stage, transform=axes.get_xaxis_transform(), size=7, rotation=45)
        axes.set(xlabel="epoch", ylabel=name)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    figure.savefig(out := io.BytesIO(), format="png")
    return out.getvalue()
