"""The int8 backbone, and the second look in float at its close calls."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plant_disease
from plant_disease.diagnosis.card import Card
from plant_disease.diagnosis.close_call import close_calls
from plant_disease.diagnosis.folder import BACKBONE, QUICK, ModelFolder, write_folder
from plant_disease.diagnosis.head import Head
from plant_disease.diagnosis.runner import Runner
from plant_disease.diagnosis.verdict import Judge
from plant_disease.errors import UserError
from plant_disease.export import quick
from plant_disease.export.flatbuffer import KIND, Graph
from plant_disease.export.rounding import main_directions, rounded
from plant_disease.imaging.decode import read, squash
from tests.helpers import TINY, texture, write_classes

CARD = Card("any", {"size": 32}, False, ["only"], ["Bean___healthy", "Bean___rust", "Pea___mildew"], 0.6)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return sorted(map(str, write_classes(tmp_path_factory.mktemp("quick") / "crop", 22).rglob("*.png")))


@pytest.fixture(scope="module")
def quickened(shared, tmp_path_factory):
    old, out = ModelFolder(), tmp_path_factory.mktemp("quick") / "model"
    photos = sorted(str(path) for part in ("plantdoc/train", "nonleaf") for path in (shared / part).rglob("*.avif"))
    files = {name: old.read(name) for name in old.card.checksums}
    write_folder(out, old.card, old.head, files | {QUICK: quick.quick_backbone(files[BACKBONE], old.card, photos)})
    return out


def odd_network():
    """What a user's own might hold: pooling, a dead layer, dilation, groups, a split, a float activation."""
    import keras
    from keras import layers

    from plant_disease.export.convert import backbone
    from plant_disease.models.blocks import classifier, photo_input

    keras.utils.set_random_seed(0)
    photo = photo_input(32)
    x = layers.Conv2D(32, 3, padding="same", activation="relu")(layers.AveragePooling2D((2, 1))(photo))
    dead = layers.Conv2D(32, 1, activation="relu", bias_initializer=keras.initializers.Constant(-500))(x)
    x = layers.Add()([dead, layers.Conv2D(32, 3, padding="same", dilation_rate=2, activation="hard_swish")(x)])
    x = layers.DepthwiseConv2D(3, depth_multiplier=2, use_bias=False)(x)
    x = layers.DepthwiseConv2D((1, 3), activation="relu6")(x)
    first, second = keras.ops.split(layers.Conv2D(64, 1, use_bias=False)(x), 2, 3)
    return backbone(classifier(photo, [layers.Conv2D(64, 3, groups=2)(first), layers.Conv2D(64, 3)(second)], 3, "odd"))


def test_an_odd_network_keeps_its_maps_or_stays_in_float(paths, monkeypatch):
    content = odd_network()
    made = quick.quick_backbone(content, CARD, paths)
    graph, pixels = Graph(made), np.asarray(texture(9, size=32))
    kernels = [graph.body.tensors[op.inputs[1]] for op in graph.operators if graph.kind(op) == KIND.CONV_2D]
    assert sum(kernel.quantization is not None and kernel.quantization.scale is not None for kernel in kernels) >= 4
    for got, wanted in zip(Runner(made, CARD).maps(pixels), Runner(content, CARD).maps(pixels), strict=True):
        assert 0 < np.linalg.norm(got - wanted) < 0.25 * np.linalg.norm(wanted)
    assert quick.quick_backbone(content, CARD, paths) == made
    assert quick.quick_backbone(content, CARD, paths[:30]) is None
    monkeypatch.setattr(quick, "MAX_GAP", 1e-5)
    assert quick.quick_backbone(content, CARD, paths) is None


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_rounding_moves_the_outputs_less_than_rounding_each_weight(seed, groups):
    rng = np.random.default_rng(seed)
    kernel = rng.uniform(-120, 120, (groups, 40, 9)).astype(np.float32)
    patches = (rng.normal(size=(groups, 200, 1)) + rng.normal(0, 0.1, (groups, 200, 9))).astype(np.float32)
    whole = rounded(kernel, patches)
    ours, plain = (np.std(patches @ (one - kernel).swapaxes(1, 2)) for one in (whole, kernel.round()))
    assert (whole == whole.round()).all() and np.abs(whole).max() <= 127 and ours < 0.7 * plain


def test_main_directions_are_the_fewest_that_hold_the_variance():
    outputs = np.random.default_rng(0).normal(size=(4000, 6)) * [10, 0.01, 10, 0.01, 3, 0.01] + 50
    assert [main_directions(outputs, lost, 1).shape[1] for lost in (0.1, 0.01)] == [2, 3]
    assert np.square(main_directions(outputs, 0.1, 1)).sum(1) == pytest.approx([1, 0, 1, 0, 0, 0], abs=0.01)
    assert main_directions(outputs, 0.01, 2).shape == (6, 4)


@pytest.mark.parametrize(
    ("probabilities", "max_novelty", "close"),
    [
        ((0.9, 0.05, 0.05), 4, False),
        ((0.5, 0.3, 0.2), 4, False),
        ((0.61, 0.2, 0.19), 4, True),
        ((0.59, 0.21, 0.2), 4, True),
        ((0.41, 0.4, 0.19), 4, True),
        ((0.9, 0.05, 0.05), 1.005, True),  # Every photo's novelty is 1 here.
        ((0.61, 0.2, 0.19), 0.5, False),
    ],
)
def test_a_close_call_is_near_a_threshold_or_a_tie(probabilities, max_novelty, close):
    head = Head(2 * np.eye(3), np.zeros(3), np.array(2.0), np.zeros(3), np.zeros((3, 1)))
    judge = Judge(replace(CARD, max_novelty=max_novelty))
    assert close_calls(head, judge, np.log([probabilities]), np.zeros(1)).tolist() == [close]


def test_a_folder_without_a_quick_backbone_runs_in_float(leaf):
    assert plant_disease.load(TINY).diagnose(leaf) == plant_disease.load(TINY, exact=True).diagnose(leaf)


def test_real_photos_get_the_float_verdict_alone_and_in_a_folder(quickened, shared):
    model, exact = plant_disease.load(quickened), plant_disease.load(quickened, exact=True)
    photos = sorted((shared / "plantdoc/test").rglob("*.avif"))[::2]
    found, wanted = list(model.diagnose_many(photos)), list(exact.diagnose_many(photos))
    assert sum(one.verdict != other.verdict for one, other in zip(found, wanted, strict=True)) <= 1
    assert [model.diagnose(photo) for photo in photos[:30]] == found[:30]
    rerun = [one == other for one, other in zip(found, wanted, strict=True)]
    assert 0 < np.mean(rerun) < 0.2
    pixels = squash(read(photos[rerun.index(True)]), model.card.size)
    assert (model.observe(pixels).features != model.runner.features(pixels)).any()


@pytest.mark.parametrize("method", ["gradcam", "lime"])
def test_maps_are_those_of_the_float_backbone(quickened, leaf, method):
    models = (plant_disease.load(quickened, exact) for exact in (False, True))
    got, wanted = (one.explain(leaf, method, "Apple: black rot", samples=80).maps[method].ravel() for one in models)
    assert 0.95 < np.corrcoef(got, wanted)[0, 1] < 1


def test_a_new_head_keeps_the_quick_backbone_and_a_damaged_one_is_refused(quickened, classes, tmp_path):
    model = plant_disease.train(classes, tmp_path / "own", from_=quickened, head_only=True)
    assert model.runner.quick == (quickened / QUICK).read_bytes()
    assert model.evaluate(classes).accuracy == 1
    (tmp_path / "own" / QUICK).write_bytes(model.runner.quick[:-1])
    with pytest.raises(UserError, match=r"quick\.tflite is damaged"):
        plant_disease.load(tmp_path / "own")
