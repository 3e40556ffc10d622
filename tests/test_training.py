import json
import shutil
import socket
import subprocess

import numpy as np
import pandas as pd
import pytest

import plant_disease
from plant_disease import UserError, train
from plant_disease.datasets.cache import cached
from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.head import softmax
from plant_disease.models.networks import preset_card
from plant_disease.training import fit
from plant_disease.training.batches import TrainingBatches
from plant_disease.training.calibrate import fit_temperature, fit_threshold
from plant_disease.training.checkpoint import STATE, Checkpoint
from plant_disease.training.recipes import RECIPES
from tests.helpers import COLOURS, TINY, command, json_lines, program, texture, tiny_recipe, write_classes

NOT_ON_A_GPU_HOST = ("tensorflow", "ai_edge_litert", "pillow_heif", "lime")


def tiny_call(classes, tmp_path, **changes):
    return [
        "train",
        classes,
        "--out",
        tmp_path / "m",
        "--model",
        "mobres-residual",
        "--recipe",
        tiny_recipe(tmp_path, **changes),
    ]


def accuracy(folder):
    return plant_disease.load(folder).card.scores["crop/test"].accuracy


def test_own_crop_without_tensorflow(classes, leaf, tmp_path):
    data = shutil.copytree(classes, tmp_path / "crop")
    (data / "Bean___rust/broken.jpg").write_bytes(b"")
    (data / "Bean___healthy").rename(data / "=<script>")
    write_classes(data, 1, {"lone": (0, 0, 200)}, seed=1)
    done = command("train", data, "--out", tmp_path / "m", without=("tensorflow", "keras"))
    assert done.returncode == 0 and "broken.jpg is empty" in done.stderr
    model = plant_disease.load(tmp_path / "m")
    assert model.classes == ["=<script>", "Bean___rust", "Pea___mildew", "lone"]
    assert model.diagnose(texture(5, COLOURS["Bean___rust"])).label == "Bean___rust"
    assert model.diagnose(leaf).verdict == "unsure"
    assert ",'=<script>," in (tmp_path / "m/splits.csv").read_text()
    (scores,) = json_lines(command("evaluate", data, "--model", tmp_path / "m", "--json", "--out", tmp_path / "r"))
    assert scores["photos"] == model.card.scores["crop/test"].photos == 12  # Never its own training photos.
    assert "<script>" not in (tmp_path / "r/report.html").read_text()
    with pytest.raises(UserError, match="already exists"):
        train([data], tmp_path / "m")


def test_a_leaking_split_loses_its_training_copies(tmp_path, caplog):
    write_classes(tmp_path / "crop/train", 10)
    write_classes(tmp_path / "crop/test", 2)
    card = train([tmp_path / "crop"], tmp_path / "m", from_=str(TINY), head_only=True).card
    assert "Dropped 6 training-side photos" in caplog.text
    assert card.training.photos["crop"] == {"test": 6, "train": 21, "val": 3}


def test_a_parents_training_photos_are_never_held_out(classes, tmp_path):
    train([classes], tmp_path / "first", from_=str(TINY), head_only=True)
    train([classes], tmp_path / "second", from_=str(tmp_path / "first"), head_only=True, seed=5)
    assert (tmp_path / "first/splits.csv").read_text() == (tmp_path / "second/splits.csv").read_text()


def test_an_interrupted_run_resumes_to_the_same_weights(classes, tmp_path, monkeypatch):
    options = {"model": "mobres-residual", "recipe": tiny_recipe(tmp_path, loss="focal", sampling="macb")}
    train([classes], tmp_path / "whole", **options)
    save = fit.Run.save

    def save_then_stop(run, name):
        save(run, name)
        if run.progress.step == 15:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fit, "SAVE_SECONDS", 0)
        patch.setattr(fit.Run, "save", save_then_stop)
        train([classes], tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()
    with pytest.raises(UserError, match="--resume"):
        train([classes], tmp_path / "m", **options)
    with pytest.raises(UserError, match="other photos or options"):
        train([classes], tmp_path / "m", resume=True, seed=1, **options)
    train([classes], tmp_path / "m", resume=True, **options)
    whole, resumed = (plant_disease.load(tmp_path / name).head.kernel for name in ("whole", "m"))
    assert resumed == pytest.approx(whole, abs=2e-3)
    assert accuracy(tmp_path / "m") > 0.9
    assert len(pd.read_csv(tmp_path / "m/history.csv")) == 6 and not (tmp_path / "m.checkpoint").exists()


def test_a_run_that_stops_improving_stops_early(classes, tmp_path):
    recipe = tiny_recipe(tmp_path, epochs=30, patience=1, mix=0.5, pretrained_rate=1e-12, cosine=False)
    card = train([classes], tmp_path / "m", from_=str(TINY), recipe=recipe, teacher=str(TINY)).card
    history = pd.read_csv(tmp_path / "m/history.csv")
    assert len(history) < 30 and card.training.best_epoch == len(history) - 1
    assert history.loss[0] > history.val_loss[0] + 1  # The teacher's terms count in training only.
    assert accuracy(tmp_path / "m") > 0.9


def test_jax_on_two_devices_then_finish_with_the_data_moved(classes, tmp_path):
    env = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "KERAS_BACKEND": "jax"}
    done = command(*tiny_call(classes, tmp_path), without=NOT_ON_A_GPU_HOST, env=env)
    assert done.returncode == 0 and "finish" in done.stdout and "2 devices" in done.stderr
    moved = shutil.copytree(classes, tmp_path / "elsewhere/crop")
    assert command("finish", tmp_path / "m.checkpoint", moved, "--out", tmp_path / "m").returncode == 0
    assert accuracy(tmp_path / "m") > 0.9


def test_tensorflow_on_two_devices(classes, tmp_path):
    early = {"name": "early", "recipe": {"epochs": 5, "batch": 8, "learning_rate": 0.02, "augment": 0.1}}
    first = (
        "import tensorflow as tf; c = tf.config;"
        + "c.set_logical_device_configuration(c.list_physical_devices('CPU')[0], [c.LogicalDeviceConfiguration()] * 2)"
    )
    done = command(
        *tiny_call(classes, tmp_path, epochs=2, stages=[early]), first=first, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert done.returncode == 0 and "2 devices" in done.stderr
    assert accuracy(tmp_path / "m") > 0.9


def test_jax_on_two_hosts(classes, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    for name, value in {
        "BACKEND": "jax",
        "DISTRIBUTION_JOB_ADDRESSES": address,
        "DISTRIBUTION_NUM_PROCESSES": "2",
    }.items():
        monkeypatch.setenv(f"KERAS_{name}", value)
    call, runs = program(*tiny_call(classes, tmp_path), without=NOT_ON_A_GPU_HOST), []
    try:
        for host in "01":
            monkeypatch.setenv("KERAS_DISTRIBUTION_PROCESS_ID", host)
            runs.append(subprocess.Popen(call, stderr=subprocess.PIPE, text=True))
        logs = [run.communicate(timeout=200)[1] for run in runs]
    finally:
        for run in runs:
            run.kill()
    assert [run.returncode for run in runs] == [0, 0], logs
    progress = Checkpoint(tmp_path / "m.checkpoint").load(STATE)[1]
    assert "2 hosts" in progress.hardware and progress.history[-1]["val_accuracy"] > 0.8
    first, second = ([line.split(";")[0] for line in log.splitlines() if line.startswith("Epoch")] for log in logs)
    assert first == second


def test_batches_follow_from_the_seed_and_shield_lab_only_classes(classes):
    photos = cached(scan([classes]), 32)
    photos = photos.changed(setting=np.where(photos.label == "Bean___rust", "lab", "field"))
    card, recipe = preset_card("mobres", sorted(COLOURS), size=32), RECIPES["field"].changed(batch=32, mix=0)
    (images, targets, _), again, other = (TrainingBatches(photos, card, recipe, seed).get(1) for seed in (0, 0, 1))
    assert np.array_equal(images, again[0]) and not np.array_equal(images, other[0])
    lab = targets[:, 0, 1] == 1
    assert 8 < lab.sum() < 24 and not targets[lab, 1].any() and (targets[~lab, 1] == [0, -30, 0]).all()


def test_calibration_recovers_a_known_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 5))
    labels = (softmax(logits).cumsum(1) < rng.random((4000, 1))).sum(1)
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.07)
    confidence = rng.random(20_000)
    assert fit_threshold(confidence, rng.random(20_000) < confidence) == pytest.approx(0.8, abs=0.02)


def test_a_wrong_recipe_names_the_field(classes, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"epoks": 3}))
    with pytest.raises(UserError, match="epoks"):
        train([classes], tmp_path / "m", recipe=str(tmp_path / "r.json"))
