"""A folder of photos: our command beside the best hand-written loop on each runtime, and beside itself in float.

    make peers [DATA=folder]

Cost: about 4 minutes on two cores, which must be otherwise idle. OpenVINO's row needs `pip install --no-deps openvino`,
which leaves out its telemetry.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
import tensorflow as tf

from experiments.bench import write_inputs
from experiments.common.processes import OURS, timed
from experiments.common.results import Row, method, not_run, share
from experiments.common.setting import Setting, run
from plant_disease import Model, load
from plant_disease.diagnosis.folder import BACKBONE, HEAD, QUICK, write_folder
from plant_disease.models.blocks import body_of
from plant_disease.models.store import restore
from plant_disease.parallel import ordered_map

FOLDERS = {"small": "A folder of 1,000 photos of 256 px", "large": "A folder of 64 photos of 12 MP"}
GAIN, AGREEMENT = "What int8 gains, whole processes", "Answers that are the same as in float"
LOOP = Path(__file__).parent / "common/peer_loop.py"
ONNX, ROUNDS = "backbone.onnx", 5
PEERS = {  # The runtime, and the file that it runs.
    "LiteRT loop": ("ai_edge_litert", BACKBONE),
    "ONNX Runtime loop": ("onnxruntime", ONNX),
    "OpenVINO loop": ("openvino", BACKBONE),
    "LiteRT loop on our int8 backbone": ("ai_edge_litert", QUICK),
}


def write_models(model: Model, folder: Path) -> None:
    """Each peer's backbone, and the model as a folder without int8."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as ONNX Runtime starts.
    import tf2onnx

    files = {name: model.folder.read(name) for name in model.card.checksums}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    write_folder(folder / "float", model.card, model.head, {name: files[name] for name in files.keys() - {QUICK}})
    body, spec = body_of(restore(model.folder)), tf.TensorSpec((1, model.card.size, model.card.size, 3))
    tf2onnx.convert.from_function(tf.function(body), [spec], opset=17, output_path=str(folder / ONNX))


def race(model: Model, folder: Path, photos: str) -> Iterator[Row]:
    table, calls = FOLDERS[photos], {"plant-disease predict": [*OURS, "predict", folder / photos]}
    for name, (runtime, file) in PEERS.items():
        if find_spec(runtime) and (folder / file).exists():
            given = folder / file, folder / HEAD, model.card.size, folder / photos, folder / f"{name} {photos}"
            calls[name] = ["-P", LOOP, runtime, *given]
        else:
            yield not_run(table, name, f"it needs {runtime} and {file}")
    rounds = [[timed(*call) for call in calls.values()] for _ in range(ROUNDS)]
    medians = np.median(rounds, 0)
    for name, (seconds, peak) in zip(calls, medians, strict=True):
        figures = {"seconds": seconds, "peak MB": peak, "we are this many times as fast": seconds / medians[0, 0]}
        yield from (Row(table, name, column, value) for column, value in figures.items())


def agreement(model: Model, folder: Path) -> Iterator[Row]:
    paths = sorted((folder / "small").rglob("*.jpg"))
    ours, exact = (list(ordered_map(one.diagnose, paths)) for one in (model, load(folder / "float")))
    for part in ("label", "verdict"):
        same = [getattr(one, part) == getattr(other, part) for one, other in zip(ours, exact, strict=True)]
        yield share(AGREEMENT, "plant-disease predict", part, same)
    for name in PEERS:
        if (out := folder / f"{name} small").exists():
            labels = np.take(model.classes, np.loadtxt(out)[:, 0].astype(int))
            yield share(AGREEMENT, name, "label", labels == [one.label for one in exact])


def gains(folder: Path) -> Iterator[Row]:
    one, small, out = folder / "large/a/0.jpg", folder / "small", folder / "out"
    jobs = {  # The call up to its model, and its rounds.
        "Grad-CAM of one 12 MP photo": (("explain", one, "--out", out, "--model"), 2 * ROUNDS - 1),
        "predict, 1,000 photos of 256 px": (("predict", small, "--model"), 1),
        "LIME, 1,000 samples": (("explain", one, "--method", "lime", "--out", out, "--model"), 1),
        "train --head-only, 1,000 photos": (("train", small, "--head-only", "--out", out, "--from"), 1),
    }

    def seconds(*call: object) -> float:
        shutil.rmtree(out, ignore_errors=True)
        return timed(*OURS, *call)[0]

    for name, (call, rounds) in jobs.items():
        times = [(seconds(*call, "field"), seconds(*call, folder / "float")) for _ in range(rounds)]
        quick, slow = map(median, zip(*times, strict=True))
        figures = {"seconds": quick, "seconds in float": slow, "times as fast": slow / quick}
        yield from (Row(GAIN, name, column, value) for column, value in figures.items())


def peers(setting: Setting) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), load()
        write_models(model, folder)
        yield method(
            FOLDERS["small"],
            f"Model `field`. JPEGs made from {write_inputs(setting, folder)}. Whole processes, taking turns; medians "
            f"of {ROUNDS}. Each loop has a thread per core and Pillow's draft mode, and gives a class but no verdict. "
            "OpenVINO has its model cache, and bfloat16 if the processor does.",
        )
        for photos in FOLDERS:
            yield from race(model, folder, photos)
        yield from (*gains(folder), *agreement(model, folder))


def main() -> None:
    run("peers", peers)


if __name__ == "__main__":
    main()
