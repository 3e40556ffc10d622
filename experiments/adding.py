"""What does `train --add` gain from 20 photos a class, and what does it cost the old classes?

    make adding A=more-field-photos [B=another-model]

Cost: about two minutes on two cores; all budgets are the same.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.common.aside import ELSEWHERE, UNKNOWN_CROP, as_list, set_aside, unused
from experiments.common.observing import diagnosed, observe_all
from experiments.common.results import Row, gain, method, not_run, share
from experiments.common.setting import Setting, run
from experiments.common.walks import held_out
from plant_disease import Model, load, train
from plant_disease.datasets.photos import Photos, among
from plant_disease.diagnosis.observation import Observation
from plant_disease.labels.label import Label

NEW, OLD = "After adding 20 photos a class", "The old classes afterwards"
EACH, TIMED = 20, 200


def answers(
    model: Model, photos: Photos, observations: list[Observation], named: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which are right, and which are diagnosed."""
    crops = [Label.of(label).crop if named else None for label in photos.label]
    best, _, given = diagnosed(model, observations, crops)
    return best == photos.label, given


def verdict_rows(table: str, row: str, right: np.ndarray, given: np.ndarray) -> Iterator[Row]:
    yield share(table, row, "diagnosed", given)
    yield share(table, row, "right of those", right[given])._replace(photos=None)


def seconds_to_add(parent: str, photos: Photos, out: Path) -> float:
    """Through the command."""
    words = ["train", as_list(photos, out.with_suffix(".csv")), "--add", "--from", parent, "--out", out]
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "plant_disease", *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - began


def adding(setting: Setting, test: Photos, crops: Photos, elsewhere: Photos) -> Iterator[Row]:
    parent = load(name := setting.b or "field")
    test = test.of_classes(parent.classes)
    parts = {"PlantDoc": test[test.dataset == "plantdoc"], "other sources": test[test.dataset != "plantdoc"]}
    olds = {part: (own, observe_all(parent, own.path)) for part, own in parts.items() if own}
    before = {part: answers(parent, old, seen, False)[0] for part, (old, seen) in olds.items()}
    with TemporaryDirectory() as folder:
        for photos, named in ((crops, False), (elsewhere, True)):
            for source in photos.datasets:
                own = photos[photos.dataset == source].shuffled(setting.seed)
                taught = own.changed(split="train").at_most(setting.seed, train=EACH)
                rest = own[~among(own.path, taught.path) & ~among(own.group, set(taught.group) - {""})]
                model = train(
                    as_list(taught, Path(folder, f"{source}.csv")), Path(folder, source), from_=name, add=True
                )
                row = source + ", crop named" * named
                right, given = answers(model, rest, observations := observe_all(model, rest.path), named)
                yield share(NEW, row, "top-1", right)
                yield share(NEW, row, "on the unused half", right[unused(rest)])._replace(photos=None)
                yield from verdict_rows(NEW, row, right, given)
                if named:
                    yield share(NEW, row, "top-1 before", answers(parent, rest, observations, named)[0])
                for part, (old, seen) in olds.items():
                    after, row = answers(model, old, seen, False), f"{source} added: {part}"
                    yield gain(OLD, row, "over the parent", after[0], before[part])
                    yield from verdict_rows(OLD, row, *after)
        if not (many := Photos.join([crops, elsewhere]).shuffled(setting.seed)[:TIMED]):
            yield not_run(NEW, "all", "A has no index.csv with photos that are set aside")
            return
        yield Row("Time", f"{len(many)} photos of 256 px", "seconds", seconds_to_add(name, many, Path(folder, "timed")))
    yield method(
        NEW, "Scored on the rest of the source, among all classes. Constants were chosen on half of each source."
    )
    yield method(OLD, "Top-1 on the field test photos, with no crop named, as the parent's pass saw them.")
    yield method("Time", "The whole command, one run.")


def main() -> None:
    def photos(setting: Setting) -> list[Photos]:
        test = Photos.join(held_out(setting)).side("test")
        return [test[test.dataset != "nonleaf"], set_aside(setting, UNKNOWN_CROP), set_aside(setting, ELSEWHERE)]

    run("adding", adding, photos)


if __name__ == "__main__":
    main()
