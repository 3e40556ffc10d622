import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from experiments.cdvr import TABLE, cdvr
from experiments.common import budgets, domains, learn
from experiments.common.headlines import README, readme
from experiments.common.manual import PAGES, pages
from experiments.common.results import gain, save_results, share
from experiments.common.setting import Setting
from experiments.common.tables import findings, over_seeds, read_results
from plant_disease.datasets.photos import Photos, varies
from plant_disease.training.checkpoint import BEST, Checkpoint
from plant_disease.training.recipe import Recipe
from tests.helpers import COLOURS, TINY_OPTIONS, write_classes


def test_cdvr_measures_a_planted_overlap(tmp_path, monkeypatch):
    """B shares no look with A, but for the copies of A's photos that are planted in its test set."""
    a = write_classes(tmp_path / "a", 20)
    rotated = dict(zip(COLOURS, np.roll(list(COLOURS.values()), 1, 0), strict=True))
    write_classes(tmp_path / "b/train", 10, rotated, seed=1)
    write_classes(tmp_path / "b/test", 2, rotated | {"Kale": (0, 0, 0)}, seed=2)
    for label in COLOURS:
        shutil.copy(a / label / "0.png", tmp_path / "b/test" / label / "planted.png")
    recipe = Recipe().changed(epochs=8, batch=8, learning_rate=0.02, cosine=True, options=TINY_OPTIONS)
    monkeypatch.setitem(budgets.BUDGETS, "quick", budgets.Budget(recipe, recipe, "mobres-residual"))
    starts, train_network = {}, learn.train_network

    def watched(photos, card, recipe, checkpoint, seed, parents):
        starts[checkpoint.path] = parents
        return train_network(photos, card, recipe, checkpoint, seed, parents)

    monkeypatch.setattr(learn, "train_network", watched)
    setting = Setting(tmp_path, "quick", str(a), str(tmp_path / "b"), tmp_path / "runs")
    rows = list(cdvr(setting, *domains.two_sets(setting)))
    cells = {(row.row, row.column): (row.value, row.photos) for row in rows}
    assert cells["AB", "top-1"] == (pytest.approx(100 / 3), 9)
    assert cells["AB", "top-1 without overlap"] == (0, 6)
    assert len({row.row for row in rows if row.row and row.table == TABLE}) == 11
    on_a, on_b, on_both = (Checkpoint(path).load(BEST)[0]["logits/bias"].tolist() for path in list(starts)[:3])
    begun = [parent.arrays["logits/bias"].tolist() for parents in starts.values() for parent in parents]
    assert begun == [on_b, on_both, on_a, on_both, on_b]
    assert any("residual path) at 32 px, Adam, 8 epochs of 48 views of 42 photos" in row.note for row in rows)
    assert any("Set B is b: 3 of" in row.note and "leaves out 2 test photos" in row.note for row in rows)


def test_plant_disease_expert_is_prepared_as_in_the_paper():
    labels = ["Garlic"] * 2000 + ["onion"] * 50 + ["Waterlogging in plant"] * 9
    done = domains.expert_prepared(Photos.of(labels, path=range(len(labels)), dataset=domains.EXPERT), 0)
    assert pd.crosstab(done.label, done.split)[["train", "val", "test"]].to_numpy().tolist() == [
        [1000, 100, 65],
        [1000, 5, 5],
    ]
    assert not varies(done.split, done.path).any() and set(done.side("val", "test").transform) == {""}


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


def test_finished_work_is_done_again_when_the_code_changes(tmp_path, monkeypatch):
    setting = Setting(tmp_path, "quick", "", "", tmp_path)
    setting.once(lambda: 1)
    monkeypatch.setattr("experiments.common.setting.code_hash", lambda: "changed")
    assert setting.once(lambda: 2) == 2


def test_a_table_says_which_differences_show(tmp_path):
    base = np.arange(1000) < 500
    rows = [gain("T", name, "over base", np.arange(1000) < n, base) for name, n in {"x": 540, "y": 501, "z": 9}.items()]
    save_results(tmp_path / "x", {0: rows}, data="d", budget="long", hardware="h")
    assert list(findings(over_seeds(read_results(tmp_path / "x.csv")))) == [
        "The gain over base shows for: x; is a loss for: z; cannot be told from nought for: y."
    ]


def test_a_quick_run_prints_the_committed_long_one_beside_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("experiments.common.results.RESULTS", tmp_path)
    for budget, right in (("long", 9), ("quick", 5)):
        rows = [share("T", "AB", "top-1", np.arange(10) < right)]
        save_results(tmp_path / f"cdvr/d-{budget}", {0: rows}, data="d", budget=budget, hardware="h")
    assert "top-1 50.0 (23.7 to 76.3), committed long run 90.0" in capsys.readouterr().out


def test_the_results_pages_are_what_the_result_files_give():
    assert {path: path.read_text() for path in PAGES.iterdir()} == pages()
    assert README.read_text() == readme()
