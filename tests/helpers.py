import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
TINY = ROOT / "tests/fixtures/format-1"
COLOURS = {"Bean___healthy": (50, 150, 50), "Bean___rust": (170, 90, 40), "Pea___mildew": (190, 190, 200)}
TINY_OPTIONS = {"size": 32, "stride": 2, "widths": [8, 8, 16]}


def texture(seed, colour=(128, 128, 128), size=64):
    """A photo unlike that of any other seed."""
    coarse = np.random.default_rng(seed).normal(0, 28, (12, 12, 1)) + colour
    return Image.fromarray(coarse.clip(0, 255).astype("uint8")).resize((size, size), Image.Resampling.BICUBIC)


def write_classes(folder, each=20, colours=COLOURS, seed=0):
    for c, (label, colour) in enumerate(colours.items()):
        (folder / label).mkdir(parents=True)
        for i in range(each):
            texture([seed, c, i], colour).save(folder / label / f"{i}.png")
    return folder


def tiny_recipe(folder, **changes):
    recipe = {"epochs": 6, "batch": 8, "learning_rate": 0.02, "augment": 0.1, "options": TINY_OPTIONS} | changes
    (folder / "recipe.json").write_text(json.dumps(recipe))
    return str(folder / "recipe.json")


def encoded(image, kind="PNG", **options):
    image.save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def program(*arguments, without=(), first=""):
    """The command line, in a process where importing any of `without` fails."""
    code = f"import sys; sys.modules.update(dict.fromkeys({list(without)})); {first}\n"
    return [sys.executable, "-c", code + "from plant_disease.cli.main import main; main()", *map(str, arguments)]


def command(*arguments, cwd=None, without=(), first="", env=None):
    done = subprocess.run(
        program(*arguments, without=without, first=first),
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
