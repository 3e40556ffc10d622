import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from experiments.cdvr import cdvr
from experiments.common import budgets, domains
from experiments.common.learn import learn
from experiments.common.manual import MANUAL, manual
from experiments.common.results import over_seeds, read_results, save_results, share
from experiments.common.setting import Setting
from plant_disease.training.recipes import Recipe
from tests.helpers import COLOURS, TINY_OPTIONS, write_classes


def test_cdvr_measures_a_planted_overlap(tmp_path, monkeypatch):
    """B shares no look with A, but for the copies of A's photos that are planted in its test set."""
    a = write_classes(tmp_path / "a", 20)
    rotated = dict(zip(COLOURS, np.roll(list(COLOURS.values()), 1, 0), strict=True))
    write_classes(tmp_path / "b/train", 10, rotated, seed=1)
    write_classes(tmp_path / "b/test", 2, rotated | {"Kale": (0, 0, 0)}, seed=2)
    for label in COLOURS:
        shutil.copy(a / label / "0.png", tmp_path / "b/test" / label / "planted.png")
    recipe = Recipe(epochs=8, batch=8, learning_rate=0.02, cosine=True, options=TINY_OPTIONS)
    monkeypatch.setattr(budgets, "MOBRES_QUICK_SIZE", 32)
    monkeypatch.setattr(
        budgets, "mobres_run", lambda setting, photos, start=None: learn(setting, photos, "mobres-residual", recipe)
    )
    setting = Setting(tmp_path, "quick", str(a), str(tmp_path / "b"), tmp_path / "runs")
    rows = list(cdvr(setting, *domains.two_sets(setting)))
    cells = {(row.row, row.column): (row.value, row.photos) for row in rows}
    assert cells["AB", "top-1"] == (pytest.approx(100 / 3), 9)
    assert cells["AB", "top-1 without overlap"] == (0, 6)
    assert len({row.row for row in rows if row.row}) == 11
    assert any("Set B is b: 3 of" in row.note and "leaves out 2 test photos" in row.note for row in rows)


def test_plant_disease_expert_is_prepared_as_in_the_paper():
    labels = ["Garlic"] * 2000 + ["onion"] * 50 + ["Waterlogging in plant"] * 9
    photos = pd.DataFrame(
        {"label": labels, "copies": range(len(labels)), "split": "", "group": "", "dataset": domains.EXPERT}
    )
    done = domains.expert_prepared(photos.assign(path=photos.copies), 0)
    assert pd.crosstab(done.label, done.split)[["train", "test"]].to_numpy().tolist() == [[1100, 65], [1100, 5]]
    assert done.groupby("path").split.nunique().max() == 1


def test_results_keep_other_seeds_and_widen_their_interval(tmp_path):
    for seed, right in ((0, 10), (1, 900), (0, 500)):
        rows = [share("Mob-Res Table 1", "AB", "top-1", np.arange(1000) < right)]
        save_results(tmp_path / "x", {seed: rows}, data="d", budget="quick", hardware="h")
    cell = over_seeds(read_results(tmp_path / "x.csv")).iloc[0]
    assert (cell.value, cell.paper) == (70, 97.64) and cell.low < 50


def test_finished_work_is_kept_per_budget(tmp_path):
    setting = Setting(tmp_path, "quick", "", "", tmp_path)
    assert [setting.once(lambda: 1), setting.once(lambda: 2), replace(setting, budget="paper").once(lambda: 3)] == [
        1,
        1,
        3,
    ]


def test_the_results_page_is_what_the_result_files_give():
    assert MANUAL.read_text() == manual()
