"""An experiment's command line, and the running of it: once per seed, keeping what is already done."""

import argparse
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pandas as pd

import plant_disease
from experiments.common.manual import write_manual
from experiments.common.results import RESULTS, Row, hardware, save_results
from plant_disease.cli.main import guarded
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.public import holds_downloads
from plant_disease.datasets.record import without_leaks_from
from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.folder import SPLITS, locate
from plant_disease.files import write_text
from plant_disease.training.plan import has_gpu


def short_hash(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(errors="replace"), digest_size=4).hexdigest()


@cache
def code_hash() -> str:
    """Part of every kept result's name, so that a change of code leaves none in use."""
    folders = Path(plant_disease.__file__).parent, Path(__file__).parents[1]
    return short_hash(*(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))))


def photos_hash(photos: Photos) -> str:
    """The same wherever the data lies, and another for other photos, labels or splits."""
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in photos.path]
    return short_hash(list(zip(photos.label, photos.split, pd.factorize(photos.group)[0].tolist(), sizes, strict=True)))


@dataclass(frozen=True)
class Setting:
    data: Path
    budget: str
    a: str
    b: str
    runs: Path
    baseline: Path = Path()
    seed: int = 0
    key: str = ""  # Names the data; set once it has been scanned.
    stem: Path = Path()  # Of the result files.

    @property
    def small(self) -> bool:
        """Whether the budget is one for a CPU."""
        return self.budget != "paper"

    def photos(self, name: str) -> Photos:
        """A data set of DATA, a folder inside it, or a folder or CSV. A user's own DATA stands in for PlantVillage."""
        if name in ("plantvillage", "plantdoc", "plantvillagedoc", "all") and holds_downloads(self.data):
            return scan([self.data], None if name == "all" else name)
        if name in ("plantvillage", "plantvillagedoc", "all"):
            return scan([self.data])
        return scan([name if os.path.exists(name) else self.data / name])

    def unseen(self, name: str, *models: str) -> Photos:
        """As `photos`, with no photo held out that one of these shipped models was trained on."""
        return reduce(without_leaks_from, (locate(model) / SPLITS for model in models), self.photos(name).hashed())

    def once(self, work: Callable[[], Any], *identity: object) -> Any:
        """`work`'s JSON result, computed only if this code, data, budget, seed and `identity` have none yet."""
        path = (
            self.runs
            / "done"
            / f"{self.stem.parent.name}-{short_hash(code_hash(), self.key, self.budget, self.seed, identity)}.json"
        )
        if not path.exists():
            write_text(path, json.dumps(work(), default=lambda value: value.tolist()))
        return json.loads(path.read_bytes())


def run(
    name: str, experiment: Callable[..., Iterable[Row]], data: Callable[[Setting], list[Photos]] = lambda _: []
) -> None:
    """Call `experiment` with the setting and the tables of photos that `data` gives; save and print its rows."""
    parser = argparse.ArgumentParser(f"python -m experiments.{name}")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--budget", choices=("quick", "long", "paper"), help="default: paper on a GPU, else quick")
    parser.add_argument(
        "--seeds", type=lambda text: [int(seed) for seed in text.replace(",", " ").split()], default=[0]
    )
    parser.add_argument("--a", default="", help="cdvr's first data set")
    parser.add_argument("--b", default="", help="cdvr's second data set")
    parser.add_argument("--baseline", type=Path, default=Path(), help="the script that bench compares with")
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"), help="where finished runs are kept")
    parser.add_argument("--results", type=Path, default=RESULTS)
    given = parser.parse_args()
    with guarded():
        setting = Setting(
            given.data,
            given.budget or ("paper" if has_gpu() else "quick"),
            given.a,
            given.b,
            given.runs,
            given.baseline,
        )
        tables = data(setting)
        names = "+".join(dict.fromkeys(name for table in tables for name in table.datasets))
        names = re.sub(r"[^\w+]", "_", names)[:80]
        key = f"{names}-{short_hash(*map(photos_hash, tables))}" if tables else "generated"
        setting = replace(setting, key=key, stem=given.results / name / f"{key}-{setting.budget}")
        rows = {seed: list(experiment(replace(setting, seed=seed), *tables)) for seed in given.seeds}
        save_results(setting.stem, rows, data=key, budget=setting.budget, hardware=hardware(has_gpu()))
        if given.results == RESULTS:
            write_manual()
