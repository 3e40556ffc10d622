"""Time and peak memory as inputs grow tenfold.

    make scale

Cost: about 5 minutes on two cores, and 1.5 GB of disk. The photos are 48 px textures and the network is tiny, so
that what grows is the bookkeeping around them. Needs Linux.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from experiments.common.processes import OURS, post_all, resident_mb, serving, timed
from experiments.common.results import Row, method
from experiments.common.setting import Setting, run
from plant_disease.errors import UserError

TABLE, SERVER = "Growing inputs", "The server's memory"
CLASSES, COUNTS, REQUESTS = 1000, (18_600, 186_000), 1000
RECIPE = {"epochs": 1, "batch": 256, "augment": 0.1, "options": {"size": 32, "stride": 2, "widths": [8, 8, 16]}}


def write_photos(folder: Path, count: int, rng: np.random.Generator) -> list[str]:
    """Rows of a CSV list."""
    colours, rows = rng.integers(60, 200, (CLASSES, 3)), []
    for label in range(CLASSES):
        (folder / str(label)).mkdir()
    for i in range(count):
        coarse = (rng.normal(0, 25, (10, 10, 1)) + colours[i % CLASSES]).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"{i % CLASSES}/{i}.jpg"), cv2.resize(coarse, (48, 48)))
        rows.append(f"{i % CLASSES}/{i}.jpg,{i % CLASSES}\n")
    return rows


def measured(name: str, *arguments: object) -> Iterator[Row]:
    seconds, peak = timed(*OURS, *arguments)
    yield from (Row(TABLE, name, "peak MB", peak), Row(TABLE, name, "seconds", seconds))


def scale(setting: Setting) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, os.environ["PLANT_DISEASE_CACHE"] = Path(name), name
        rows = write_photos(folder, COUNTS[1], np.random.default_rng(setting.seed))
        (recipe := folder / "recipe.json").write_text(json.dumps(RECIPE))
        for count in COUNTS:
            (data := folder / f"{count}.csv").write_text("".join(["path,label\n", *rows[:count]]))
            yield from measured(f"audit --quick, {count:,} photos", "audit", data, "--quick", "--json")
            options = "--model", "mobres-residual", "--recipe", recipe, "--out", folder / f"model-{count}"
            yield from measured(f"train one epoch and finish, {count:,} photos", "train", data, *options)
        model = folder / f"model-{COUNTS[0]}"
        yield from measured(
            f"train --head-only, {COUNTS[0]:,} photos",
            "train",
            folder / f"{COUNTS[0]}.csv",
            "--from",
            model,
            "--head-only",
            "--out",
            folder / "head",
        )
        for classes in (CLASSES // 18 or 1, CLASSES * 10 // 18):
            folders = [folder / str(label) for label in range(classes)]
            yield from measured(
                f"predict --json, {COUNTS[1] // CLASSES * classes:,} photos",
                "predict",
                *folders,
                "--model",
                model,
                "--json",
            )
        good = (folder / "0/0.jpg").read_bytes()
        with serving(model) as (port, process):
            for sent in range(REQUESTS, 11 * REQUESTS, REQUESTS):
                mixed = [good, good[:300], b"", b"no photo at all", good] * (REQUESTS // 5)
                statuses = post_all(port, "/diagnose", mixed, 8)[1]
                if statuses != {200: REQUESTS * 0.4, 400: REQUESTS * 0.6}:
                    raise UserError(f"the server answered {dict(statuses)}")
                if sent // REQUESTS in (1, 5, 10):
                    yield Row(SERVER, f"after {sent:,} requests, 60% of them bad", "resident MB", resident_mb(process))
    yield method(TABLE, f"Whole processes, on 48 px JPEGs in {CLASSES:,} classes, with a tiny network.")


def main() -> None:
    run("scale", scale)


if __name__ == "__main__":
    main()
