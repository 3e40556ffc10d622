import errno
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from plant_disease import UserError
from plant_disease.files import Replaceable, refuse_existing, staged, write_text
from plant_disease.partials import LONE_SECONDS
from tests.helpers import TINY, command

WRITER = """
import sys, pathlib, plant_disease.files
with plant_disease.files.staged(pathlib.Path(sys.argv[1])) as partial:
    if not partial.suffix:
        partial.mkdir()
        partial /= "inside"
    partial.write_text("whole")
    print(flush=True)
    sys.stdin.readline()
"""


def disk_of(size):
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"


def result(path):
    return Replaceable(path, "a result", "--out")


@contextmanager
def writing(target):
    """Another run, halfway through its file or folder. It finishes when the block ends."""
    with subprocess.Popen([sys.executable, "-c", WRITER, target], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        yield run


def test_a_dead_runs_partials_are_removed_and_a_live_runs_kept(tmp_path):
    with writing(tmp_path / "alive.csv"):
        with writing(tmp_path / "dead.csv") as file, writing(tmp_path / "dead") as folder:
            file.kill()
            folder.kill()
        assert len(os.listdir(tmp_path)) == 6
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))  # However long a run has been silent.
        write_text(tmp_path / "next.csv", "next")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"alive.csv": "whole", "next.csv": "next"}


def test_a_run_killed_just_now_is_cleaned_up_before_training(tmp_path):
    with writing(tmp_path / "model") as run:
        run.kill()
    refuse_existing(tmp_path / "model")
    assert not os.listdir(tmp_path)


def test_only_old_lone_partials_and_no_other_hidden_files_are_removed(tmp_path):
    kept = {".partial-notes.txt": 2, ".partial-0123456789abc": 2, ".partial-aaaaaaaaaaaa.csv": 0}
    for name, age in (kept | {".partial-bbbbbbbbbbbb.csv": 2, ".partial-cccccccccccc-lock": 2}).items():
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, time.time() - age * LONE_SECONDS))
    refuse_existing(tmp_path / "model")
    assert set(os.listdir(tmp_path)) == set(kept)


def test_a_folder_takes_an_empty_folders_place_under_windows_rules(tmp_path, monkeypatch):
    def replace(source, target):
        if target.is_dir():
            raise PermissionError(errno.EACCES, "Access is denied")
        source.rename(target)

    monkeypatch.setattr(Path, "replace", replace)
    (tmp_path / "model").mkdir()
    with staged(tmp_path / "model") as partial:
        partial.mkdir()
        (partial / "first").touch()
    with pytest.raises(OSError, match="not empty"), staged(tmp_path / "model") as partial:
        partial.mkdir()
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "first"]


@given(st.text(), st.binary(min_size=1), st.booleans())
def test_a_result_is_replaced_until_it_is_edited(tmp_path_factory, text, edited, keep_time):
    assume(edited.strip() and edited != text.encode())
    path = tmp_path_factory.mktemp("results") / "table.csv"
    result(path).write_text("earlier")
    result(path).write_text(text)
    assert path.read_bytes() == text.encode() and os.listdir(path.parent) == [path.name]
    begun, before = result(path), path.stat()
    path.write_bytes(edited)
    if keep_time:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for write in (lambda: result(path), lambda: begun.write_text("later")):
        with pytest.raises(UserError, match="your own work"):
            write()
    assert path.read_bytes() == edited


def test_no_read_only_file_is_replaced(tmp_path):
    result(path := tmp_path / "a.csv").write_text("mine")
    path.chmod(0o444)
    for write in (lambda: result(path), lambda: write_text(path, "other")):
        with pytest.raises(UserError, match="read-only"):
            write()
    assert path.read_text() == "mine"


def test_csv_replaces_its_own_table_but_not_a_corrected_one(classes, tmp_path):
    def predict(label):
        return command("predict", classes / label / "0.png", "--model", TINY, "--csv", tmp_path / "a.csv")

    assert predict("Bean___healthy").returncode == predict("Bean___rust").returncode == 0
    corrected = (tmp_path / "a.csv").read_bytes().replace(b",Bean___rust,", b",Bean___spot,")
    (tmp_path / "a.csv").write_bytes(corrected)
    done = predict("Pea___mildew")
    assert (done.returncode, done.stdout) == (2, "")
    assert b"spot" in corrected == (tmp_path / "a.csv").read_bytes()


@pytest.mark.parametrize("name", ["report.html", "scores.json"])
def test_evaluate_refuses_someone_elses_file_before_scoring(classes, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = command("evaluate", classes, "--model", TINY, "--out", tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and name in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_full_disk_leaves_no_figure(leaf_file, tmp_path):
    done = command("explain", leaf_file, "--model", TINY, "--out", tmp_path / "out", first=disk_of(500))
    assert done.returncode == 1 and "too large" in done.stderr
    assert not os.listdir(tmp_path / "out")


@pytest.mark.parametrize("call", ["train missing --out", "explain missing --out", "predict missing --csv"])
def test_a_place_that_takes_no_byte_is_found_before_the_photos_are_read(tmp_path, call):
    done = command(*call.split(), "new/out", cwd=tmp_path, first=disk_of(0), without=("tensorflow",))
    assert (done.returncode, done.stdout) == (2, "") and "cannot write to" in done.stderr
    assert not os.listdir(tmp_path)


def test_the_early_check_makes_no_folder_and_names_what_is_in_the_way(tmp_path, monkeypatch):
    refuse_existing(tmp_path / "a/b/model")
    assert not os.listdir(tmp_path)
    (tmp_path / "a").touch()
    with pytest.raises(UserError, match="a is a file"):
        refuse_existing(tmp_path / "a/b/model")
    (tmp_path / "drive").mkdir()
    monkeypatch.setattr(os.path, "ismount", lambda path: path.name == "drive")
    with pytest.raises(UserError, match="inside it"):
        refuse_existing(tmp_path / "drive")
