import csv
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest

from plant_disease.cli.answers import CSV_COLUMNS
from tests.helpers import TINY, command, json_lines, program

HEAVY = ("tensorflow", "keras", "pandas", "sklearn", "matplotlib.pyplot", "cv2", "lime", "scipy", "pillow_heif")


def test_the_main_job(leaf_file):
    done = subprocess.run(
        [sys.executable, "-m", "plant_disease.explain", "leaf.png"],
        cwd=leaf_file.parent,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "___" not in done.stdout and "%" in done.stdout
    assert (leaf_file.parent / "explanations/leaf-explained.png").read_bytes().startswith(b"\x89PNG")


def test_figures_never_overwrite_and_need_nothing_heavy(leaf, tmp_path):
    names = ["a/leaf.png", "b/leaf.png", "leaf-explained.png"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        leaf.save(tmp_path / name)
    before = (tmp_path / names[2]).read_bytes()
    lines = json_lines(
        command("explain", *names, "--out", ".", "--json", "--maps", "--paths", cwd=tmp_path, without=HEAVY)
    )
    assert [line["path"] for line in lines] == names
    assert len({line["figure"] for line in lines} - set(names)) == 3
    assert (tmp_path / names[2]).read_bytes() == before
    assert np.load(tmp_path / lines[0]["maps"])["gradcam_residual"].shape == (224, 224)


@pytest.mark.parametrize("name", ["predict", "explain"])
def test_a_bad_photo_gets_one_line_and_the_batch_goes_on(leaf_file, name):
    (leaf_file.parent / "cut.png").write_bytes(leaf_file.read_bytes()[:900])
    done = command(name, "cut.png", "leaf.png", "--json", cwd=leaf_file.parent)
    bad, good = json_lines(done)
    assert done.returncode == 1
    assert bad == {"path": "cut.png", "verdict": "error", "error": done.stderr.strip()}
    assert good["label"] == good["top"][0]["label"] and good["confidence"] == good["top"][0]["probability"]


def test_the_table_ends_with_counts(classes):
    done = command("predict", classes, "--model", TINY)
    ending = done.stdout.split(f"{classes}/Pea___mildew (20 photos)\n")[1]
    assert sum(int(line.split()[0]) for line in ending.splitlines()) == 20 and "Pea: mildew" in ending


def test_together(classes):
    (line,) = json_lines(command("predict", classes / "Bean___rust", "--model", TINY, "--together", "--json"))
    assert (line["label"], len(line["paths"])) == ("Bean___rust", 20)


def test_names_stay_text(leaf, tmp_path):
    leaf.save(tmp_path / "=cmd()\x1b[2J.png")
    done = command("predict", "=cmd()\x1b[2J.png", "--csv", "out.csv", cwd=tmp_path)
    assert "\x1b" not in done.stdout
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["path"].startswith("'=cmd()")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("predict leaf.png --model nope", "shipped model (field, hfanet, mobres)"),
        ("predict leaf.png --crop rice", "Apple"),
        ("predict leaf.png --csv leaf.png", "not a table of results"),
        ("explain leaf.png --method magic", "gradcam"),
        ("explain leaf.png --class magic", "Tomato: late blight"),
        ("export --format onnx --out x", '".[train]"'),
        ("serve", '".[serve]"'),
        ("train missing --out x", "missing does not exist"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(leaf_file, call, cause):
    done = command(*call.split(), cwd=leaf_file.parent, without=("tensorflow", "fastapi"))
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("end", [lambda run: run.stdout.close(), lambda run: run.send_signal(signal.SIGINT)])
def test_a_closed_pipe_and_ctrl_c_end_quietly(classes, tmp_path, end):
    call = program(
        "predict",
        *[classes] * 200,
        "--json",
        "--csv",
        tmp_path / "x.csv",
    )
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        end(run)
        assert run.wait(20) != 0
        assert run.stderr.read().strip() == b""
    assert not list(tmp_path.iterdir())


def test_a_full_disk_keeps_the_earlier_results(classes, tmp_path):
    (tmp_path / "x.csv").write_text(",".join(CSV_COLUMNS))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    done = command("predict", classes, "--model", TINY, "--csv", tmp_path / "x.csv", first=limit)
    assert done.returncode == 1 and "too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [",".join(CSV_COLUMNS)]


def test_a_terminal_gets_a_progress_bar(classes):
    ours, theirs = pty.openpty()
    done = subprocess.run(
        program("predict", classes, "--model", TINY, "--json"),
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    )
    assert b"Diagnosing" in os.read(ours, 1 << 16)
    assert len(json_lines(done)) == 60


def test_models_names_the_classes_without_field_photos():
    told = command("models", "field").stdout
    assert "only: Cherry: powdery mildew" in told and "  Bean: Angular leaf spot; Rust; Healthy\n" in told
