import keras
import numpy as np
import pytest

from plant_disease.diagnosis.runner import prepare
from plant_disease.errors import WeightsError
from plant_disease.evaluation.complexity import gflops
from plant_disease.imaging.decode import read, squash
from plant_disease.models import hfanet as hfa
from plant_disease.models.blocks import last_maps, with_features
from plant_disease.models.networks import preset_card, presets
from plant_disease.models.rewire import rewired
from plant_disease.models.store import arrays, assign, build, load_pretrained, variables


def network(preset, classes, **options):
    return build(preset_card(preset, [str(i) for i in range(classes)], **options))


@pytest.mark.parametrize(
    ("preset", "classes", "parameters", "operations", "shapes"),
    [
        ("hfanet", 14, 2_877_534, 16.3, [(8, 8, 512)]),
        ("mobres", 38, 3_507_430, 39.0, [(128, 128, 256), (4, 4, 1280)]),
        ("mobres-field", 38, 3_507_430, 1.6, [(14, 14, 256), (7, 7, 1280)]),
    ],
)
def test_sizes_match_the_papers(preset, classes, parameters, operations, shapes):
    model = network(preset, classes)
    assert model.count_params() == parameters
    assert gflops(model) == pytest.approx(operations, abs=0.06)
    assert [grid.shape[1:] for grid in last_maps(model)] == shapes


def test_the_paths_alone_add_up_to_mob_res():
    assert sum(network(name, 38).count_params() for name in ("mobres-residual", "mobres-mobilenet")) == 3_507_430 + 38


def test_block_shapes():
    photo, x = keras.Input((256, 256, 3)), keras.Input((32, 32, 128))
    assert hfa.apply_hfa_stem(photo, "relu").shape == hfa.apply_plain_stem(photo, "relu").shape == x.shape
    assert hfa.apply_se(x, "se").shape == hfa.apply_msr(x, "msr", "relu").shape == x.shape
    assert hfa.apply_re(x, "re", "relu").shape[1:] == (16, 16, 256)


def test_switches_take_their_parts_out():
    model = network("hfanet", 3, stem="plain", re=False, se=False, activation="relu")
    assert not [layer.name for layer in model.layers if layer.name.startswith(("se_", "re_", "l1_"))]
    assert last_maps(model)[0].shape[1:] == (8, 8, 512)


@pytest.mark.parametrize(
    "preset", [name for name in presets() if not name.startswith(("hfa", "mobres", "dense", "convnext", "vgg"))]
)
def test_other_presets_end_in_the_head_that_cams_need(preset):
    model = network(preset, 3, size=84)
    photo = np.random.default_rng(0).random((1, 84, 84, 3), "float32")
    logits, grid = keras.Model(model.input, [model.output, *last_maps(model)])(photo)
    kernel, bias = model.get_layer("logits").get_weights()
    assert np.asarray(logits) == pytest.approx(np.mean(grid, (1, 2)) @ kernel + bias, abs=1e-4)


def test_the_folded_graph_is_the_same_network(leaf):
    model, rng = network("mobres-field", 3, size=32), np.random.default_rng(0)
    assign(model, {k: v + rng.uniform(0, 0.2, v.shape) if v.ndim == 1 else v for k, v in arrays(model).items()})
    batch = squash(leaf, 32)[None] / np.float32(255)
    folded = rewired(model, model.layers)
    assert np.asarray(folded(batch, training=True)) == pytest.approx(np.asarray(model(batch)), rel=1e-3, abs=1e-4)
    assert {id(v) for v in folded.weights} == {id(v) for v in variables(model).values()}


@pytest.mark.parametrize("preset", ["mobilenetv2", "resnet18", "dinov2-small", "siglip"])
def test_pretrained_features_know_a_photo_when_mirrored(shared, preset):
    card = preset_card(preset, ["a", "b"], size=224 if preset == "siglip" else 112)  # It was trained at one size.
    model = build(card)
    try:
        load_pretrained(model, card)
    except WeightsError as error:
        pytest.skip(str(error))
    photos = np.array(
        [prepare(squash(read(path), card.size), card) for path in sorted((shared / "nonleaf").iterdir())[::50]]
    )
    cut = np.array([np.pad(photo[16:, :15:-1], ((0, 16), (0, 16), (0, 0)), "reflect") for photo in 1.0 * photos**1.5])
    first, second = (np.asarray(with_features(model)(batch)[1]) for batch in (photos, cut))
    assert (
        np.corrcoef(first - first.mean(0), second - second.mean(0))[:20, 20:].argmax(1) == np.arange(20)
    ).mean() >= 0.9
