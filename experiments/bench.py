"""Every interface on small and large inputs, beside a tutorial Keras, tf-explain and lime script on the same network.

    make bench [BASELINE=script] [DATA=folder]

Cost: about 3 minutes on two cores, which must be otherwise idle. The JPEGs are made from DATA's photos or, with no
DATA, from the drawn leaf. Expect over 20x for one Grad-CAM.
"""

import os
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from experiments.common.processes import OURS, post_all, serving, timed
from experiments.common.results import Row, method
from experiments.common.setting import Setting, run
from plant_disease import load
from plant_disease.datasets.audit import audit
from plant_disease.datasets.augment import random_view
from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import FIELD, LAB
from plant_disease.datasets.public import holds_downloads
from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.runner import WIDE
from plant_disease.errors import UserError
from plant_disease.imaging.decode import read, squash
from plant_disease.imaging.lighting import noisy
from plant_disease.imaging.sample import sample_leaf
from plant_disease.models.networks import preset_card
from plant_disease.models.store import restore
from plant_disease.parallel import ordered_map
from plant_disease.training.batches import TrainingBatches
from plant_disease.training.recipes import RECIPES

COMMANDS, WARM, SERVER = "Whole processes", "Warm, in one process", "Over HTTP"
SMALL, LARGE, LARGE_SIZE, REPEATS = 1000, 64, (4032, 3024), 9
WARM_MODELS = ("field", "hfanet")


def write_inputs(setting: Setting, folder: Path) -> str:
    """JPEGs of 256 px in two class folders, and large ones with a sensor's grain. Returns their source."""
    real, leaf, rng = holds_downloads(setting.data), squash(sample_leaf(), 256), np.random.default_rng(setting.seed)
    paths = list(setting.photos("all").shuffled(setting.seed).path[:SMALL]) if real else []
    for i in range(SMALL):
        photo = Image.fromarray(squash(read(paths[i]), 256) if real else random_view(leaf, 1, rng))
        (small := folder / "small" / ("Tomato___healthy", "Apple___healthy")[i % 2]).mkdir(parents=True, exist_ok=True)
        photo.save(small / f"{i}.jpg", quality=90)
        if i < 4:
            (folder / "large/a").mkdir(parents=True, exist_ok=True)
            Image.fromarray(noisy(np.asarray(photo.resize(LARGE_SIZE)), 5, rng)).save(
                folder / f"large/a/{i}.jpg", quality=90
            )
        elif i < LARGE:
            os.link(folder / f"large/a/{i % 4}.jpg", folder / f"large/a/{i}.jpg")
    return "DATA's photos" if real else "the drawn leaf"


def commands(setting: Setting, folder: Path) -> Iterator[Row]:
    one, small, large, out = folder / "large/a/0.jpg", folder / "small", folder / "large", ("--out", folder / "out")
    restore(load().folder).save(folder / "field.keras")
    jobs: dict[
        str, tuple[tuple[object, ...], int, tuple[object, ...]]
    ] = {  # Our call, its repeats, the baseline's call.
        "Grad-CAM of one 12 MP photo": (("explain", one, *out), 9, ("gradcam", one, folder / "x.png", "out_relu")),
        "predict, 1,000 photos of 256 px": (("predict", small), 3, ("predict", small)),
        "predict, 64 photos of 12 MP": (("predict", large), 3, ("predict", large)),
        "LIME, 1,000 samples": (("explain", one, "--method", "lime", *out), 1, ("lime", one, folder / "x.png")),
        "help": (("--help",), 9, ()),
        "models": (("models",), 3, ()),
        "explain, 64 photos of 12 MP": (("explain", large, *out), 1, ()),
        "audit --quick, 1,000 photos of 256 px": (("audit", small, "--quick"), 1, ()),
        "evaluate with its report, 1,000 photos": (("evaluate", small, *out), 1, ()),
        "train --head-only, 1,000 photos": (("train", small, "--head-only", "--out", folder / "model"), 1, ()),
        "export, SavedModel": (("export", "--format", "savedmodel", "--out", folder / "saved"), 1, ()),
    }
    for name, (ours, repeats, theirs) in jobs.items():
        seconds, peak = timed(*OURS, *ours, repeats=min(repeats, REPEATS))
        yield from (Row(COMMANDS, name, "seconds", seconds), Row(COMMANDS, name, "peak MB", peak))
        if theirs and setting.baseline.is_file():
            slow, heavy = timed(setting.baseline, folder / "field.keras", *theirs)
            figures = {"baseline seconds": slow, "baseline peak MB": heavy, "times as fast": slow / seconds}
            yield from (Row(COMMANDS, name, column, value) for column, value in figures.items())
    if not setting.baseline.is_file():
        yield method(COMMANDS, "No baseline was run: give its script as BASELINE.")


def ms(work: Callable[[], object], repeats: int) -> float:
    return 1000 * median(timeit.repeat(work, number=1, repeat=repeats))


def beside(name: str, ours: float, reference: float | None = None) -> Iterator[Row]:
    yield Row(WARM, name, "ms", ours)
    if reference:
        yield from (Row(WARM, name, "reference ms", reference), Row(WARM, name, "over the reference", ours / reference))


def warm(folder: Path) -> Iterator[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as it starts.
    import onnxruntime

    small = folder / "small/Tomato___healthy/0.jpg"
    for name in WARM_MODELS:
        model = load(name)
        bare = ms(model.runner.start(WIDE)[0].invoke, 40)
        yield from beside(
            f"{name}: diagnose a 256 px JPEG (reference: a bare LiteRT pass in float)",
            ms(partial(model.diagnose, small), 40),
            bare,
        )
        array = squash(read(small), model.card.size)
        yield from beside(f"{name}: diagnose an array (same reference)", ms(partial(model.diagnose, array), 40), bare)
        model.export("onnx", folder / f"{name}.onnx")
        session = onnxruntime.InferenceSession(folder / f"{name}.onnx")
        feed = {session.get_inputs()[0].name: array[None]}
        yield from beside(
            f"{name}: ONNX Runtime on our export (the same reference)", ms(partial(session.run, None, feed), 40), bare
        )
        del session
    model = load()
    yield from beside("field: diagnose a 12 MP JPEG", ms(partial(model.diagnose, folder / "large/a/0.jpg"), 9))
    yield from beside("field: explain a 256 px JPEG, with its PNG", ms(lambda: model.explain(small).png(), 9))


def data_paths(folder: Path) -> Iterator[Row]:

    for name, title in (("small", "1,000 small"), ("large", "64 large")):
        photos = scan([folder / name])
        decoding = ms(
            partial(
                lambda paths: sum(1 for _ in ordered_map(lambda path: squash(read(path), 224), paths)), photos.path
            ),
            1,
        )
        yield from beside(
            f"audit --quick {title} photos (reference: decoding and resizing them)",
            ms(partial(audit, photos, crops=False), 1),
            decoding,
        )
        yield from beside(f"cache {title} photos (the same reference)", ms(partial(cached, photos, 224), 1), decoding)
    photos = cached(scan([folder / "small"]), 224)
    photos = photos.changed(setting=np.resize([LAB, FIELD], len(photos)))
    for recipe in ("tuned", "field"):
        batches = TrainingBatches(photos, preset_card("mobres-field", photos.classes), RECIPES[recipe], 0)
        yield from beside(
            f"input pipeline, recipe {recipe}: one photo on one core", ms(partial(batches.get, 0), 3) / batches.batch
        )


def server(folder: Path) -> Iterator[Row]:
    small, large = ([path.read_bytes() for path in (folder / name).rglob("*.jpg")] for name in ("small", "large"))
    jobs = {
        "/diagnose, 256 px, 16 clients": ("/diagnose", small, 16),
        "/diagnose, 256 px, 1 client": ("/diagnose", small[:200], 1),
        "/diagnose, 12 MP, 16 clients": ("/diagnose", large, 16),
        "/explain, 12 MP, 1 client": ("/explain", large[:16], 1),
    }
    with serving("field") as (port, _):
        post_all(port, "/diagnose", small[:32], 16)
        for name, (route, photos, clients) in jobs.items():
            seconds, statuses = post_all(port, route, photos, clients)
            if set(statuses) != {200}:
                raise UserError(f"{name} was answered with {dict(statuses)}")
            yield Row(SERVER, name, "photos/s", len(photos) / seconds)
            if clients > 1:
                batch, _ = timed(*OURS, "predict", folder / ("small" if photos is small else "large"))
                yield Row(SERVER, name, "share of predict's rate", 100 * batch / seconds)


def bench(setting: Setting) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["PLANT_DISEASE_CACHE"] = name
        yield method(
            COMMANDS,
            f"Model `field`. JPEGs made from {write_inputs(setting, folder)}. Short jobs are medians of 3 to 9 runs.",
        )
        yield from (*commands(setting, folder), *server(folder), *data_paths(folder), *warm(folder))
        yield method(SERVER, "The clients run on the same cores as the server.")


def main() -> None:
    run("bench", bench)


if __name__ == "__main__":
    main()
