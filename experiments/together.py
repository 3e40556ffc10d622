"""Do more photos make `--together` better? Right and wrong diagnoses of the shipped `field` for 1 to 12 photos.

    make together [A=more-field-photos]

Cost: about a minute on two cores; it trains nothing, so all budgets are the same.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from experiments.common.results import Row, method
from experiments.common.setting import Setting, run
from plant_disease import Model, load
from plant_disease.datasets.photos import FIELD, LAB, Photos, among
from plant_disease.diagnosis.observation import Observation
from plant_disease.diagnosis.verdict import DIAGNOSED
from plant_disease.labels.label import Label

SIDES = {"val": "Together, on validation photos", "test": "Together, on test photos"}
SIZES = (1, 3, 6, 12)
SETS = 200
MOST = {"field": 40, "lab": 12, "unknown": 12}  # Photos of a class.
UNKNOWN_CLASSES = 12

Draw = dict[str, int]  # How many photos of each class; the first class is the right answer.


def averaged(model: Model, observations: Sequence[Observation]) -> str | None:
    """The control: the mean logits of the familiar leaves, less the healthy ones once another is diagnosed sick."""
    judge, head, features = model.judge, model.head, np.array([observation.features for observation in observations])
    logits, novelty = head.logits(features), head.novelty(features)
    best, diagnosed = logits.argmax(1), judge.verdicts(head.probabilities(logits), novelty) == DIAGNOSED
    healthy, crops = judge.healthy[best], judge.crops[best]
    used = judge.leaf[best] & (novelty <= judge.max_novelty) & ~(healthy & np.isin(crops, crops[diagnosed & ~healthy]))
    used |= ~used.any()
    mean = head.probabilities(logits[used].mean(0, keepdims=True))
    return model.classes[mean.argmax()] if judge.verdicts(mean, novelty[used].min())[0] == DIAGNOSED else None


def joined(model: Model, observations: Sequence[Observation]) -> str | None:
    found = model.diagnosis_of(observations, None, 1)
    return found.label if found.verdict == "diagnosed" else None


def cases(counts: dict[str, int], known: bool) -> Iterator[tuple[str, list[Draw]]]:
    """Each kind of set, with the classes that can fill it. Sets of one class use the same classes at every size."""
    crop = {label: Label.of(label).crop for label in counts}
    healthy = [label for label in counts if Label.of(label).healthy]
    most = max((size for size in SIZES if sum(count >= size for count in counts.values()) >= 4), default=0)
    for name, labels in {"one disease": sorted(set(counts) - set(healthy)), "healthy": healthy}.items():
        for size in (size for size in SIZES if size <= most):
            yield f"{name}, {size}", [{label: size} for label in labels if counts[label] >= most]
    pairs = list(permutations(counts, 2)) if known else []
    mixed = [(a, b) for a, b in pairs if crop[a] == crop[b] and b in healthy]
    for size in SIZES[1:]:
        yield f"one sick among healthy, {size}", [{a: 1, b: size - 1} for a, b in mixed]
    for size in (2, *SIZES[1:]):
        yield f"two crops, {size}", [{a: size // 2, b: size - size // 2} for a, b in pairs if crop[a] != crop[b]]


def rows(table: str, source: str, model: Model, photos: Photos, seed: int) -> Iterator[Row]:
    observations: dict[str, list[Observation]] = {}
    for label, observation in zip(photos.label, model.observe_many(photos.path), strict=True):
        if isinstance(observation, Observation):
            observations.setdefault(label, []).append(observation)
    counts, rng = {label: len(own) for label, own in observations.items()}, np.random.default_rng(seed)
    for name, draws in cases(counts, photos.label[0] in model.classes):
        draws = [draw for draw in draws if all(counts[label] >= size for label, size in draw.items())]
        if not draws:
            continue
        chosen = [draws[i] for i in np.resize(rng.permutation(len(draws)), SETS)]
        sets = [
            [observations[c][i] for c, size in draw.items() for i in rng.choice(counts[c], size, False)]
            for draw in chosen
        ]
        truths = [None if name.startswith("two crops") else next(iter(draw)) for draw in chosen]
        for ending, rule in {"": joined, ", averaged": averaged}.items():
            answers = pd.Series([rule(model, one) for one in sets])
            right = answers == pd.Series(truths)
            for column, hits in {"wrong": answers.notna() & ~right, "right": right}.items():
                yield Row(table, f"{source}: {name}", column + ending, 100 * hits.mean())


def together(setting: Setting, *tables: Photos) -> Iterator[Row]:
    model = load()
    photos = Photos.join(tables).shuffled(setting.seed)
    crops = {label: crop for label in photos.classes if (crop := Label.of(label).crop)}
    known = among(photos.label, set(model.classes) & set(crops))
    unknown = [label for label, crop in crops.items() if crop not in model.crops]
    unknown = unknown[:: -(-len(unknown) // UNKNOWN_CLASSES) or 1]
    sources = {
        "PlantDoc": (known & (photos.dataset == "plantdoc"), "field"),
        "other field": (known & (photos.setting == FIELD) & (photos.dataset != "plantdoc"), "field"),
        "lab": (known & (photos.setting == LAB), "lab"),
        "unknown crop": (among(photos.label, unknown), "unknown"),
    }
    for side, table in SIDES.items():
        for source, (own, sort) in sources.items():
            if part := photos[own].side(side).changed(dataset=source).at_most(setting.seed, **{side: MOST[sort]}):
                yield from rows(table, source, model, part, setting.seed)
        yield method(
            table,
            f"A row is {SETS} random sets of that many photos, and a cell the share diagnosed rightly or wrongly; the "
            "rest are unsure. The sets share photos, so there are no intervals. Photos of a class are mostly of "
            "different plants. Any diagnosis of two crops is wrong. Averaged is the control: mean logits, without the "
            "healthy leaves once one is diagnosed sick. The rule was chosen on the validation photos.",
        )


def main() -> None:
    run("together", together, lambda setting: [setting.unseen(name, "field") for name in ("all", setting.a) if name])


if __name__ == "__main__":
    main()
