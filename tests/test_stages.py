"""Whole runs: stages, going on from a checkpoint, and what a model remembers of its photos."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import plant_disease
from experiments.ship import ship
from plant_disease import UserError, train
from plant_disease.datasets.cache import cached
from plant_disease.datasets.photos import Photos
from plant_disease.datasets.record import seen_splits
from plant_disease.datasets.scan import scan
from plant_disease.diagnosis.folder import SHIPPED, shipped_names
from plant_disease.evaluation.evaluate import choose_split
from plant_disease.models.networks import preset_card
from plant_disease.models.store import Trained, arrays, build
from plant_disease.training import fit, forecast, lessons
from plant_disease.training.batches import Batches, TrainingBatches
from plant_disease.training.checkpoint import BEST, STATE, Checkpoint
from plant_disease.training.prepare import usable_split, with_classes_of
from plant_disease.training.recipes import RECIPES, cpu_recipe, from_dict
from plant_disease.training.resume import choices
from plant_disease.training.stages import train_stages
from plant_disease.training.start import blended, starting_weights
from tests.helpers import COLOURS, TINY, TINY_OPTIONS, tiny_recipe


def stage(name, size, **changes):
    recipe = {"epochs": 3, "batch": 8, "learning_rate": 0.02, "pretrained_rate": None, "fix_statistics": False}
    return {"name": name, "recipe": recipe | {"options": TINY_OPTIONS | {"size": size}} | changes}


def test_stages_hand_on_their_weights_and_resume(classes, tmp_path, monkeypatch, caplog):
    stages = [stage("teacher", 32) | {"teaches": True}, stage("small", 16, optimizer="muon")]
    options = {
        "model": "mobres-residual",
        "recipe": tiny_recipe(tmp_path, stages=stages, join=True, about="In steps."),
    }
    save, saved = fit.Run.save, []

    def save_then_stop(run, name):
        save(run, name)
        saved.append((run.checkpoint.path.name, run.progress.step))
        if saved[-1] == ("small", 6) and name == STATE:
            raise KeyboardInterrupt

    monkeypatch.setattr(fit.Run, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train([classes], tmp_path / "m", **options)
    saved.clear()
    card = train([classes], tmp_path / "m", resume=True, **options).card
    assert set(saved) == {("small", 12), ("small", 18)}
    assert list(pd.read_csv(tmp_path / "m/history.csv").stage) == ["teacher"] * 3 + ["small"] * 3 + ["last"]
    assert (card.size, card.training.steps, card.training.summary) == (32, 36, "In steps.")
    assert card.scores["crop/test"].accuracy > 0.9


def test_a_parent_of_which_nothing_fits_is_refused(classes, tmp_path):
    recipe = tiny_recipe(tmp_path, options={"size": 32, "paths": ["mobilenet"]}, pretrained=False)
    with pytest.raises(UserError, match="no weight of the mobres model"):
        train([classes], tmp_path / "m", model="mobres-mobilenet", from_=TINY, recipe=recipe)


def test_paths_that_are_trained_apart_are_joined(classes, tmp_path):
    stages = [
        stage(path, 32, epochs=epochs, pretrained=False) | {"model": f"mobres-{path}"}
        for path, epochs in (("mobilenet", 1), ("residual", 3))
    ]
    card = train([classes], tmp_path / "m", model="mobres", recipe=tiny_recipe(tmp_path, stages=stages, join=True)).card
    assert set(card.training.paths_alone) == {"residual", "mobilenet"} and card.scores["crop/test"].accuracy > 0.9


def test_a_checkpoint_of_format_1_goes_on(classes, tmp_path):
    checkpoint = Checkpoint(shutil.copytree(TINY.with_suffix(".checkpoint"), tmp_path / "m.checkpoint"))
    before = checkpoint.load(STATE)[1].history
    with pytest.raises(UserError, match=r"--recipe .*model\.json"):
        train([classes], tmp_path / "m", model="mobres-residual", resume=True)
    card = train(
        [classes], tmp_path / "m", model="mobres-residual", recipe=str(checkpoint.path / "model.json"), resume=True
    ).card
    history = pd.read_csv(tmp_path / "m/history.csv")
    assert list(history.loss[:2]) == pytest.approx([epoch["loss"] for epoch in before], rel=1e-4)
    assert card.training.steps == 36 and card.scores["crop/test"].accuracy > 0.9


def test_a_loss_that_is_no_number_stops_the_run_and_keeps_the_good_weights(classes, tmp_path, monkeypatch):
    get = TrainingBatches.get

    def spoiled(batches, step, part):
        photos, targets, weights = get(batches, step, part)
        return photos, targets, weights * np.float32(np.nan if (batches.epoch, step) == (1, 2) else 1)

    monkeypatch.setattr(TrainingBatches, "get", spoiled)
    monkeypatch.setattr(fit, "SAVE_SECONDS", 0)
    with pytest.raises(UserError, match=r"at step 9\. .* keeps the last good weights"):
        train([classes], tmp_path / "m", model="mobres-residual", recipe=tiny_recipe(tmp_path))
    for name, step in ((BEST, 6), (STATE, 8)):
        weights, progress = Checkpoint(tmp_path / "m.checkpoint").load(name)
        assert progress.step == step and all(np.isfinite(values).all() for values in weights.values())


def test_the_papers_recipes_count_every_validation_photo_alike(classes):
    photos = cached(scan([classes]), 32).changed(setting=["field"] * 6 + ["lab"] * 54)
    card = preset_card("mobres", sorted(COLOURS), size=32)
    assert {
        RECIPES[f"{name}-{kind}"].length.validation for name in ("hfanet", "mobres") for kind in ("paper", "cpu")
    } == {"plain"}
    assert Batches(photos, card, 60).get(0)[2] == pytest.approx(1)
    assert Batches(photos, card, 60, even_sources=True).get(0)[2][:6].sum() == pytest.approx(30)


def test_the_forecast_follows_the_work_and_names_the_recipe_for_a_cpu(monkeypatch, caplog):
    monkeypatch.setattr(forecast, "convolution_rate", lambda _: 100.0)
    monkeypatch.setattr(forecast, "pass_cost", lambda card: card.size / 128)
    photos, card = Photos.of(["a", "b"] * 500), preset_card("mobres", [])
    assert forecast.expected_seconds(photos, card, RECIPES["mobres-paper"]) == pytest.approx(40 * (3 * 700 + 100) / 100)
    forecast.forecast(photos, card, RECIPES["mobres-paper"].changed(epochs=5))
    assert "RECIPE=mobres-cpu" in caplog.text and cpu_recipe(card, RECIPES["tuned"]) is None


def test_a_shipped_record_knows_public_photos_in_another_format_and_their_leaves(classes, tmp_path):
    data = shutil.copytree(classes, tmp_path / "first/plantvillage")
    train([data], tmp_path / "m", from_=str(TINY), head_only=True)
    ship(tmp_path / "m", tmp_path / "shipped")
    for path in data.rglob("*.png"):
        (folder := tmp_path / "again/plantvillage" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(path).save(folder / f"{path.stem}.jpg")
    record, model = tmp_path / "shipped/splits.csv", plant_disease.load(tmp_path / "shipped")
    photos, sides = scan([folder.parent]), pd.read_csv(tmp_path / "m/splits.csv").split
    assert list(seen_splits(photos, record)) == list(sides) and ".png" not in record.read_text()
    assert (seen_splits(photos.changed(dataset="mine"), record) == "").all()
    one = photos[list(sides == "train")][:1]
    leaves = Photos.join([one.changed(group="leaf"), one.changed(path="new", group="leaf"), one.changed(path="other")])
    assert list(choose_split(model, leaves, None)[0].path) == ["other"]
    with pytest.raises(UserError, match="trained on all"):
        choose_split(model, one, None)


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_models_know_their_splits(shared, name):
    photos = scan([shared], "plantvillagedoc")
    photos = photos[photos.dataset == "plantvillage"].shuffled(0)[:100]
    assert list(seen_splits(photos, SHIPPED / name / "splits.csv")) == list(photos.split)


def test_a_blend_is_the_mean_of_what_fits():
    card = preset_card("mobilenetv2", ["a", "b"])
    old = Trained(replace(card, classes=["b", "c"]), {"conv/kernel": np.zeros(2), "logits/bias": np.zeros(2)})
    new = Trained(card, {name: np.full(2, 4.0) for name in ("conv/kernel", "logits/bias", "more/kernel")})
    assert [value[0] for value in blended([old, new], [1, 3]).arrays.values()] == [3, 4, 4]
    with pytest.raises(UserError, match="a blend takes shares"):
        from_dict({"stages": [stage("first", 16, blend={"second": 1}), stage("second", 16)]})


def test_lessons_are_read_once_and_pull_the_features(classes, tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(lessons, "preset_card", lambda name, labels: preset_card(name, labels, **TINY_OPTIONS))
    monkeypatch.setattr(lessons, "load_pretrained", lambda *_: read.append(1) or read)
    taught = {"lessons": "mobres-residual", "feature_weight": 50}
    stages = [stage("first", 32, **taught), stage("second", 32, **taught)]
    recipe = tiny_recipe(tmp_path, stages=stages, epochs=1, blend={"first": 1, "second": 2}, pretrained_rate=1e-3)
    train([classes], tmp_path / "m", model="mobres-residual", recipe=recipe)
    history = pd.read_csv(tmp_path / "m/history.csv")
    assert len(read) == 1 and history.loss[0] > 20 and history.loss[5] < 0.7 * history.loss[0]
    assert history.val_accuracy[6] > 0.8


def test_hfanet_takes_back_its_full_size_routes_without_changing_an_answer():
    cards = [preset_card("hfanet", ["a", "b"], size=32, stem=stem) for stem in ("hfa", "light", "hfa")]
    first, light, last = map(build, cards)
    start = Trained(cards[0], arrays(first))
    assert starting_weights(light, cards[1], [start], False) == (True, True)
    assert starting_weights(last, cards[2], [start, Trained(cards[1], arrays(light))], False) == (True, True)
    photos = np.random.default_rng(0).random((2, 32, 32, 3), np.float32)
    answers = [np.asarray(network(photos)) for network in (first, light, last)]
    assert answers[2] == pytest.approx(answers[1], rel=1e-3) and answers[1] != pytest.approx(answers[0], rel=1e-3)
    assert (arrays(last)["l6_conv/kernel"] == start.arrays["l6_conv/kernel"]).all()


def test_a_teacher_can_start_from_a_model(classes, tmp_path):
    own = stage("teacher", 32, epochs=1, learning_rate=0.0) | {"parent": str(TINY)}
    with pytest.raises(UserError, match="does not teach"):
        from_dict({"stages": [own]})
    recipe = from_dict({"epochs": 1, "options": TINY_OPTIONS, "stages": [own | {"teaches": True}]})
    photos = usable_split(cached(scan([classes]), 32), 0)
    card = with_classes_of(preset_card("mobres-residual", [], **TINY_OPTIONS), photos)
    train_stages(photos, card, recipe, checkpoint := Checkpoint(tmp_path / "run"), 0)
    taught, start = checkpoint.stage("teacher").load(STATE)[0], Trained.of(plant_disease.load(TINY).folder)
    assert (taught["res1_a_conv/kernel"] == start.arrays["res1_a_conv/kernel"]).all()


def test_a_checkpoint_from_before_a_stage_had_some_field_is_the_same_run():
    card = preset_card("hfanet", ["a", "b"]).noting(recipe=(recipe := RECIPES["mobres-cpu"].to_dict()))
    older = [{name: value for name, value in one.items() if name != "parent"} for one in recipe["stages"]]
    same, other = (card.noting(recipe=recipe | {"stages": stages}) for stages in (older, older[1:]))
    assert choices(card, set(recipe)) == choices(same, set(recipe)) != choices(other, set(recipe))
