"""Do the review's first labels teach more than as many random ones?

    make review [A=more-field-photos] [B=another-model]

Cost: under a minute on two cores; all budgets are the same.
"""

from collections.abc import Iterator

import numpy as np

from experiments.common.results import Row, mean, method
from experiments.common.setting import Setting, run
from experiments.common.tables import GAIN
from experiments.common.walks import Walk, held_out, walks
from plant_disease import Model, load
from plant_disease.datasets.photos import Photos
from plant_disease.diagnosis.head import softmax, unit
from plant_disease.survey.order import teaching_order

LABELS = (10, 20, 40)
LEAST = 80  # Photos of a crop from one source.
ROUNDS = 20
STEPS, PULL = 100, 0.2  # Of the refit: the model's own weights pull the new ones back this hard.


def taught(logits: np.ndarray, alike: np.ndarray, rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Every photo's logits, once the last layer is refitted on those of `rows`: logistic regression, in its dual."""
    weights, wanted = np.zeros((len(rows), logits.shape[1])), np.eye(logits.shape[1])[truth[rows]]
    own = alike[np.ix_(rows, rows)]
    rate = 2 / (np.linalg.eigvalsh(own)[-1] + 2 * PULL)
    for _ in range(STEPS):
        weights += rate * (wanted - softmax(logits[rows] + own @ weights) - PULL * weights)
    return np.asarray(logits + alike[:, rows] @ weights)


def rounds(model: Model, walk: Walk, crop: str, seed: int) -> np.ndarray:
    """Top-1 on the photos outside the survey: rounds x (no labels, then LABELS) x (review's order, random)."""
    leaves, rng, found = walk.leaves(model, crop), np.random.default_rng(seed), []
    own, features = np.flatnonzero(model.judge.crops == crop), np.array([leaf.features for leaf in leaves])
    truth = np.array([own.tolist().index(model.classes.index(label)) for label in walk.labels])
    logits = (model.head.logits(features) / model.head.temperature)[:, own]
    points = unit(unit(features) - model.head.centre)
    alike = points @ points.T
    for _ in range(ROUNDS):
        rest, surveyed = np.split(rng.permutation(len(leaves)), [len(leaves) // 3])
        orders = np.array([leaf.copies for leaf in teaching_order([leaves[i] for i in surveyed])]), surveyed
        after = [[logits] * 2] + [[taught(logits, alike, order[:n], truth) for order in orders] for n in LABELS]
        found.append((np.argmax(after, -1) == truth)[..., rest].mean(-1))
    return 100 * np.array(found)


def review(setting: Setting, *tables: Photos) -> Iterator[Row]:
    model, found = load(setting.b or "field"), {}
    for whole in walks(model, Photos.join(tables)):
        for crop in sorted(set(whole.crops)):
            if len((walk := whole.of_crop(crop)).labels) >= LEAST:
                found[walk.kind, walk.source] = rounds(model, walk, crop, setting.seed)
    for kind in sorted({kind for kind, _ in found}):
        table, own = f"Labels from {kind}", {name: scores for (one, name), scores in found.items() if one == kind}
        for name, scores in {"mean": np.mean(list(own.values()), 0), **own}.items():
            for i, count in enumerate(LABELS, 1):
                row = f"{name}, {count} labels"
                gains = mean(table, row, f"{GAIN} over a random order", scores[:, i, 0] - scores[:, i, 1])
                yield gains._replace(photos=None)
                cells = {"before": scores[:, 0, 0], "review's order": scores[:, i, 0], "random order": scores[:, i, 1]}
                yield from (Row(table, row, column, values.mean()) for column, values in cells.items())
        yield method(
            table,
            f"In each of {ROUNDS} rounds, two thirds of a source's photos are surveyed with the crop named, the first "
            "get their true labels, the last layer is refitted on those, and top-1 is scored on the other third. The "
            "rounds share photos, so an interval speaks only of these photos.",
        )


def main() -> None:
    run("review", review, held_out)


if __name__ == "__main__":
    main()
