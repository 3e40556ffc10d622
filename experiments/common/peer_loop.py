"""The quickest loop that we could write by hand on each runtime. It uses nothing of this package.

    python peer_loop.py RUNTIME BACKBONE HEAD.npz SIZE PHOTOS OUT

It writes each JPEG's best class and confidence, with no verdict and no care for orientation or colour profiles.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

os.environ.update(OPENBLAS_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

import numpy as np
from PIL import Image

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
Pass = Callable[[np.ndarray], Sequence[np.ndarray]]  # Each runtime gives a way to make one for each thread.


def litert(backbone: str) -> Callable[[], Pass]:
    from ai_edge_litert.interpreter import Interpreter

    def start() -> Pass:
        interpreter = Interpreter(backbone, num_threads=1)
        interpreter.allocate_tensors()
        source = interpreter.get_input_details()[0]["index"]
        outputs = [one["index"] for one in interpreter.get_output_details()]

        def run(photo: np.ndarray) -> list[np.ndarray]:
            interpreter.set_tensor(source, photo)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in outputs]

        return run

    return start


def onnx_runtime(backbone: str) -> Callable[[], Pass]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(backbone, options, ["CPUExecutionProvider"])
    source = session.get_inputs()[0].name
    return lambda: lambda photo: session.run(None, {source: photo})


def openvino(backbone: str) -> Callable[[], Pass]:
    """It chooses bfloat16 wherever the processor has it. The compiled model is cached beside the backbone."""
    absent: Any = None
    sys.modules["openvino_telemetry"] = sys.modules["openvino.tools.ovc"] = absent  # Or the import reports itself.
    from openvino import Core

    options = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": CORES, "CACHE_DIR": f"{backbone}.cache"}
    model = Core().compile_model(backbone, "CPU", options)

    def start() -> Pass:
        request = model.create_infer_request()
        return lambda photo: request.infer(photo, share_inputs=True, share_outputs=True).to_tuple()

    return start


RUNTIMES = {"ai_edge_litert": litert, "onnxruntime": onnx_runtime, "openvino": openvino}  # By their modules.


def main(runtime: str, backbone: str, head: str, size: str, photos: str, out: str) -> None:
    start, own, arrays, square = RUNTIMES[runtime](backbone), threading.local(), dict(np.load(head)), (int(size),) * 2

    def features(path: Path) -> np.ndarray:
        with Image.open(path) as image:
            image.draft("RGB", square)
            pixels = np.asarray(image.resize(square, Image.Resampling.BILINEAR))
        return np.concatenate([grid[0].mean((0, 1)) for grid in own.run(pixels[None] * np.float32(1 / 255))])

    paths = sorted(Path(photos).rglob("*.jpg"))
    with ThreadPoolExecutor(CORES, initializer=lambda: setattr(own, "run", start())) as pool:
        logits = (np.array(list(pool.map(features, paths))) @ arrays["kernel"] + arrays["bias"]) / arrays["temperature"]
    np.savetxt(out, np.c_[logits.argmax(1), 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)], "%g")


if __name__ == "__main__":
    main(*sys.argv[1:])
