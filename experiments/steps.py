"""A training step of each network: ours, plain Keras's, and a plain PyTorch loop's.

    make bench

Cost: about 10 minutes on two cores, which must be otherwise idle, and 6 GB. PyTorch's columns need `pip install torch`.
"""

import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from experiments.common.one_loop import KERAS, OURS, TORCH, TORCH_HALF
from experiments.common.processes import timed
from experiments.common.results import Row, method, not_run
from experiments.common.setting import Setting, run
from plant_disease.training.engine import cpu_policy

TABLE = "A training step, photos a second"
NETWORKS = {"mobres-field": (224, 32), "mobres": (128, 4), "hfanet": (256, 8)}  # Size and batch.


def measured(loop: str, preset: str, size: int, batch: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        _, peak = timed("-m", "experiments.common.one_loop", out := Path(folder, "rate"), loop, preset, batch, size)
        return float(out.read_text()), peak


def steps(setting: Setting) -> Iterator[Row]:
    kinds = (TORCH,) if cpu_policy() == "float32" else (TORCH, TORCH_HALF)
    torches = kinds if find_spec("torch") else ()
    for preset, (size, batch) in NETWORKS.items():
        name = f"{preset}, {size} px, batch {batch}"
        found = {loop: measured(loop, preset, size, batch) for loop in (OURS, KERAS, *torches)}
        yield from (Row(TABLE, name, loop, rate) for loop, (rate, _) in found.items())
        yield Row(TABLE, name, "ours over plain Keras", found[OURS][0] / found[KERAS][0])
        if torches:
            yield Row(TABLE, name, "ours over PyTorch's best", found[OURS][0] / max(found[one][0] for one in torches))
        yield from (Row(TABLE, name, f"peak MB, {loop}", found[loop][1]) for loop in (OURS, KERAS))
    if not torches:
        yield not_run(TABLE, "PyTorch", "it is not installed")
    yield method(
        TABLE,
        "Adam and live batch norms, on random photos; the quickest of three warm steps. Plain Keras is float32 on "
        "TensorFlow. PyTorch is eager and channels-last, with its fused Adam. The batches are small enough for all. "
        "Ours and PyTorch use bfloat16 only where the processor has it.",
    )


def main() -> None:
    run("steps", steps)


if __name__ == "__main__":
    main()
