"""Each experiment at toy size, through its own code and into a result file."""

import importlib
import sys

import numpy as np
import pytest
from PIL import Image

from experiments import ablation, bench, complexity, faithfulness, peers, review, scale, steps, web, withheld
from experiments.common import budgets
from experiments.common.tables import over_seeds, read_results
from plant_disease.explain import METHODS
from plant_disease.training.recipe import Recipe
from plant_disease.training.recipes import RECIPES
from tests.helpers import ROOT, TINY, TINY_OPTIONS, texture, write_classes

TOY = Recipe().changed(epochs=1, batch=8, learning_rate=0.02, epoch_photos=16, pretrained=False, options=TINY_OPTIONS)
LEAVES = {"Potato___Late_blight": (60, 70, 40), "Tomato___Late_blight": (170, 90, 40)}
CELLS = {  # One that each must give.
    "ablation": ("HFA-Net Table 2", "with IACE", "gain over the row above"),
    "adding": ("After adding 20 photos a class", "coffee", "top-1"),
    "baselines": ("Mob-Res Table 1, comparison networks", "toy", "gain of Mob-Res on B"),
    "bench": ("Over HTTP", "/diagnose, 256 px, 16 clients", "share of predict's rate"),
    "cdvr": ("From B to A: what closes the gap", "then all of A", "top-1"),
    "complexity": ("HFA-Net Table 10", "HFA-Net", "GFLOPs"),
    "doubt": ("Verdicts of field on test photos", "PlantDoc, crop named", "top-1"),
    "faithfulness": ("HFA-Net Table 7", "without IACE", "deletion AUC"),
    "review": ("Labels from known sources", "mean, 10 labels", "review's order"),
    "peers": ("Answers that are the same as in float", "ONNX Runtime loop", "label"),
    "robustness": ("HFA-Net Table 9, with IACE", "HFA-Net", "overall"),
    "scale": ("The server's memory", "after 50 requests, 60% of them bad", "resident MB"),
    "steps": ("A training step, photos a second", "mobres-residual, 16 px, batch 2", "ours over plain Keras"),
    "sugarcane": ("Mob-Res Table 3", "The shipped mobres, last layer", "F1"),
    "survey": ("Plots from known sources, crop not named", "plantdoc, all crops", "width"),
    "together": ("Together, on test photos", "PlantDoc: two crops, 2", "wrong"),
    "web": ("Agreement with predict", "all photos", "same label and verdict"),
    "withheld": ("Classes whose field photos were withheld", "pasted", "right with the crop named"),
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed, (side, each) in enumerate({"train": 6, "val": 1, "test": 1}.items()):
        write_classes(folder / "plantvillage" / side, each, LEAVES, seed)
        write_classes(folder / "plantdoc" / side, each, LEAVES, seed + 3)
    write_classes(folder / "sugarcane", 10, seed=6)
    aside = write_classes(folder / "more", 23, {"Coffee___Rust": (200, 120, 30), "Coffee___healthy": (30, 90, 40)}, 8)
    write_classes(aside, 23, LEAVES, 9)
    rows = ((path, path.parent.name, path.parent.name.startswith("Coffee")) for path in aside.rglob("*.png"))
    lines = [f"{path},{label},{'coffee,unknown-crop' if new else 'far,elsewhere'}" for path, label, new in rows]
    lines += [f"{path},{path.parent.name},plantdoc,test" for path in (folder / "plantdoc/test").rglob("*.png")]
    (aside / "index.csv").write_text("\n".join(["path,label,dataset,split", *lines]))
    (folder / "lesions").mkdir()
    texture(7).save(folder / "lesions/a.png")
    Image.fromarray(255 * np.eye(64, dtype=np.uint8)).save(folder / "lesions/a.mask.png")
    return folder


@pytest.fixture
def toy(monkeypatch):
    small = budgets.Budget(TOY.changed(options={"size": 32}), TOY, "mobres-residual", 32)
    plain = budgets.hfa_switches(stem="plain", re=False, se=False, activation="relu")
    monkeypatch.setitem(budgets.BUDGETS, "quick", small)
    monkeypatch.setitem(RECIPES, "field", RECIPES["field"].changed(pretrained=False, options=TINY_OPTIONS))
    changes = {
        budgets: {"MOBRES_RIVALS": {"toy": "mobres-residual"}, "hfa_switches": lambda **given: plain | given},
        ablation: {
            "STEPS": {"plain stem": plain | {"iace": False}, "with IACE": {"iace": True}},
            "PATHS": {"residual path": ["residual"], "both paths": ["residual"]},
        },
        bench: {"SMALL": 20, "LARGE": 4, "LARGE_SIZE": (640, 480), "REPEATS": 1, "WARM_MODELS": ["field"]},
        complexity: {"NETWORKS": {"HFA-Net": "hfanet"}},
        faithfulness: {
            "LEAST_SIZE": 32,
            "METHODS": {"gradcam": METHODS["gradcam"]},
            "QUICK": ["gradcam"],
            "ONE_PASS": ["gradcam"],
        },
        review: {"LEAST": 3, "held_out": lambda setting: [setting.photos("plantdoc")]},
        peers: {"ROUNDS": 1, "FOLDERS": {"small": "small"}},
        scale: {"CLASSES": 2, "COUNTS": (20, 22), "REQUESTS": 5},
        steps: {"NETWORKS": {"mobres-residual": (16, 2)}, "find_spec": lambda _: None},
        web: {"MODEL": TINY, "PHOTOS": 10, "LARGE": (800, 600), "TIMED": 2, "SETS": 2, "RIVAL": None},
        withheld: {"FIXES": {"pasted": (True, True)}},
    }
    for module, values in changes.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)


def test_none_is_left_out():
    assert {path.stem for path in (ROOT / "experiments").glob("[a-z]*.py")} == {*CELLS, "ship"}


@pytest.mark.parametrize("name", CELLS)
def test_it_runs(name, data, toy, tmp_path, monkeypatch, request):
    if name == "web":
        request.getfixturevalue("web_tools")
    given = data / "none" if name in ("bench", "peers") else data
    options = {"--data": given, "--budget": "quick", "--runs": data.parent / "runs", "--results": tmp_path}
    options |= {"--a": data / "more"} if name in ("adding", "doubt", "sugarcane") else {}
    monkeypatch.setattr(sys, "argv", [name, *(str(word) for pair in options.items() for word in pair)])
    monkeypatch.setenv("PLANT_DISEASE_CACHE", str(data.parent / "cache"))
    monkeypatch.chdir(ROOT)
    importlib.import_module(f"experiments.{name}").main()
    cells = over_seeds(read_results(next(tmp_path.glob(f"{name}/*.csv")))).set_index(["table", "row", "column"])
    assert np.isfinite(cells.value[CELLS[name]]) and any(tmp_path.glob(f"{name}/*.png"))
