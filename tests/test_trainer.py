"""The step itself: its kernels, losses and precision."""

import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from plant_disease.diagnosis.folder import ModelFolder
from plant_disease.models.blocks import classifier, conv_bn, photo_input
from plant_disease.models.networks import preset_card
from plant_disease.models.rewire import KERAS_KERNELS, RandomSquare, rewired
from plant_disease.models.store import Trained, arrays, assign, build
from plant_disease.training import engine as engines
from plant_disease.training.cpu_layers import CPU_KERNELS, depthwise_conv
from plant_disease.training.distil import Student
from plant_disease.training.join import joined_head
from plant_disease.training.linear import fit_linear
from plant_disease.training.network import fed_size
from plant_disease.training.optimizers import ConvMuon
from plant_disease.training.recipe import Recipe
from plant_disease.training.trainer import Trainer, photo_losses
from tests.helpers import ROOT, TINY

PLAIN = Recipe().changed(epochs=1, batch=8, learning_rate=1e-2)


def batch(count=8, size=32, classes=3):
    rng, targets = np.random.default_rng(0), np.zeros((count, 2, classes), np.float32)
    targets[np.arange(count), 0, np.arange(count) % classes] = 1
    return rng.random((count, size, size, 3), np.float32), targets, np.ones(count, np.float32)


def small_network():
    keras.utils.set_random_seed(0)
    x = conv_bn(photo := photo_input(32), "a", 8, 3, activation="hard_silu")
    x = keras.layers.DepthwiseConv2D(3, 2, "same", use_bias=False, name="depthwise")(x)
    x = keras.layers.ReLU(6, name="six")(keras.layers.BatchNormalization(name="depthwise_bn")(x))
    x = keras.layers.Conv2D(4, 1, bias_initializer="ones", name="biased")(x)
    return classifier(photo, [keras.layers.BatchNormalization(name="biased_bn")(x)], 3, "small")


def test_focal_loss_as_worked_out_on_paper():
    """-0.25 (1 - p)^2 ln p, at p = 1/2 and p = 1/10."""
    logits, targets = np.log(np.float32([[0.5, 0.25, 0.25], [0.8, 0.1, 0.1]])), batch(2)[1]
    assert np.asarray(photo_losses(targets, logits, PLAIN.changed(loss="focal"))) == pytest.approx(
        [0.043322, 0.466273], abs=1e-5
    )


def test_the_quick_kernels_give_kerass_answers_gradients_and_statistics():
    photos, found = batch()[0], []
    for kernels in (KERAS_KERNELS, CPU_KERNELS):
        quick = rewired(network := small_network(), [], kernels=kernels)
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(quick(photos, training=True) ** 2)
        gradients = tape.gradient(loss, network.trainable_weights)
        found.append([loss, *gradients, *arrays(network).values(), quick(photos)])
    assert sum("_fused" in layer.name or "_quick" in layer.name for layer in quick.layers) == 6
    for wanted, got in zip(*found, strict=True):
        assert np.asarray(got) == pytest.approx(np.asarray(wanted), rel=2e-3, abs=2e-4)


@pytest.mark.parametrize("stride", [1, 2])
def test_the_depthwise_gradient_in_bfloat16(stride):
    rng, found = np.random.default_rng(0), []
    given = [tf.constant(rng.normal(size=shape), "float32") for shape in ((2, 8, 8, 16), (3, 3, 16, 1))]
    for dtype in ("float32", "bfloat16"):
        with tf.GradientTape() as tape:
            tape.watch(given)
            y = depthwise_conv(*(tf.cast(part, dtype) for part in given), (stride, stride), "same", (1, 1))
            loss = tf.reduce_sum(tf.cast(y, "float32") ** 2)
        found.append(tape.gradient(loss, given))
    for wanted, got in zip(*found, strict=True):
        assert np.linalg.norm(got - wanted) < 0.03 * np.linalg.norm(wanted)


def test_a_folded_convolution_keeps_its_bias():
    network, photos = small_network(), batch()[0]
    assert np.asarray(rewired(network, network.layers)(photos)) == pytest.approx(np.asarray(network(photos)), abs=1e-5)


def test_the_residual_path_trains_on_squares_and_is_checked_on_whole_photos():
    network, photos = build(preset_card("mobres-residual", list("abc"), size=32, widths=[8])), batch()[0]
    quick = rewired(network, network.layers, residual_crop=8)
    quick.jit_compile = True
    assert quick.jit_compile and np.asarray(quick(photos)) == pytest.approx(np.asarray(network(photos)), abs=1e-5)
    square = RandomSquare(8)
    places = np.broadcast_to(np.arange(32 * 32, dtype=np.float32).reshape(1, 32, 32, 1), (1, 32, 32, 3))
    found = [np.asarray(square(places, training=True))[0, ..., 0] for _ in range(5)]
    assert len({one[0, 0] for one in found}) > 1
    assert all(np.array_equal(one - one[0, 0], places[0, :8, :8, 0]) for one in found)


def test_a_batch_in_pieces_makes_the_same_update(monkeypatch):
    engine, found = replace(engines.find_engine(), policy="float32"), []
    monkeypatch.setattr("plant_disease.training.trainer.optimizer_for", lambda *_: keras.optimizers.SGD(0.5))
    for room, pieces in ((1e9, 1), (3e5, 4)):
        monkeypatch.setattr(engines, "STEP_BYTES", room)
        trainer = Trainer(rewired(network := small_network(), network.layers))
        trainer.prepare(PLAIN, 0.5, 1, engine)
        assert trainer.pieces == pieces
        found.append([trainer.train_on_batch(*batch()), *arrays(network).values()])
    assert not np.allclose(arrays(small_network())["a_conv/kernel"], arrays(network)["a_conv/kernel"], atol=1e-4)
    for wanted, got in zip(*found, strict=True):
        assert np.asarray(got) == pytest.approx(np.asarray(wanted), abs=1e-5)


def test_muon_moves_a_kernel_as_far_in_weak_directions_as_in_strong_ones():
    kernel, optimizer = keras.Variable(np.zeros((3, 3, 4, 8), np.float32)), ConvMuon(1.0, None)
    gradient = np.random.default_rng(0).normal(size=kernel.shape) * np.geomspace(1, 50, 8)
    optimizer.apply([tf.constant(gradient, "float32")], [kernel])
    sizes = np.linalg.svd(kernel.numpy().reshape(36, 8), compute_uv=False) / (0.2 * 36**0.5)
    assert sizes.min() > 0.6 and sizes.max() < 1.25 and np.sum(kernel.numpy() * gradient) < 0


def student():
    teacher = Trained.of(ModelFolder(TINY))
    keras.utils.set_random_seed(0)
    network, objective = build(teacher.card), PLAIN.changed(cell_weight=1.0).objective
    return Student(rewired(network, network.layers), teacher.card, teacher, objective, KERAS_KERNELS)


def test_a_student_learns_its_teachers_answers_without_labels():
    colours = np.float32([(50, 150, 50), (170, 90, 40), (190, 190, 200)] * 3)[:8] / 255
    photos, targets, weights = batch()
    photos, pupil = colours[:, None, None] + 0.1 * (photos - 0.5), student()
    pupil.prepare(PLAIN, 1e-2, 1, engines.find_engine())
    taught = np.argmax(pupil.teacher(photos)[0], 1)
    assert len(set(taught)) == 3 and (np.argmax(pupil(photos)[:, :3], 1) != taught).any()
    for _ in range(80):
        pupil.train_on_batch(photos, targets, 0 * weights)
    assert (np.argmax(pupil(photos)[:, :3], 1) == taught).all()


def test_cells_are_taught_by_where_they_lie():
    """A student that is its teacher has nothing to learn, until its cells change places and keep their mean."""
    teacher, (photos, targets, _) = Trained.of(ModelFolder(TINY)), batch()
    objective = PLAIN.changed(feature_weight=0.0, cell_weight=1.0).objective
    pupil = Student(assign(build(teacher.card), teacher.arrays), teacher.card, teacher, objective, KERAS_KERNELS)
    pupil.bridge.kernel.assign(np.eye(width := pupil.bridge.units))
    logits, features = np.split(pupil(photos), [3], 1)
    own = features.reshape(len(photos), 1 + pupil.side**2, width)
    own = own - own.mean(0)
    assert pupil.side > 1

    def pull(cells):
        given = np.concatenate([own[:, :1], cells], 1).reshape(len(photos), -1)
        return np.asarray(pupil.pulls(photos, targets, logits, given))

    assert pull(-own[:, 1:]) - pull(own[:, 1:]) == pytest.approx(2, abs=1e-3)
    assert (pull(own[:, :0:-1]) > pull(own[:, 1:]) + 0.01).all()


def test_a_small_student_learns_cells_from_a_teacher_of_another_size_and_grid():
    teacher, (photos, targets, weights) = Trained.of(ModelFolder(TINY)), batch()
    card = teacher.card.with_options({"size": 16, "stride": 2, "widths": [8]})
    recipe = PLAIN.changed(feature_weight=0.0, cell_weight=50.0, source_size=32)
    assert fed_size(card, recipe.changed(source_size=48), teacher.card) == 48
    assert fed_size(teacher.card, recipe.changed(source_size=48), teacher.card) == 32
    keras.utils.set_random_seed(0)
    pupil = Student(build(card), card, teacher, recipe.objective, KERAS_KERNELS)
    pupil.prepare(recipe, 1e-2, 1, engines.find_engine())
    losses = [pupil.train_on_batch(photos, targets, 0 * weights)[0] for _ in range(40)]
    assert pupil.side > 1 and losses[-1] < 0.9 * losses[0], losses


ON_TWO_DEVICES = """
import tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
from tests.test_trainer import *
engine, losses = engines.find_engine(), []
half = batch(4)
for one, given in ((replace(engine, devices=1), half), (engine, [np.concatenate([part, part]) for part in half])):
    with one.spread():
        pupil = student()
        pupil.prepare(PLAIN, 0.0, 1, one)
        losses.append(pupil.fit(*given[:2], batch_size=len(given[0]), shuffle=False, verbose=0).history["loss"][0])
assert engine.devices == 2 and abs(losses[1] / losses[0] - 1) < 1e-3, losses
for generation in (7, 8):
    two = replace(engine, policy=engines.gpu_policy(generation, 2))
    with two.precision(), two.spread():
        trainer = Trainer(small_network())
        trainer.prepare(PLAIN, 1e-2, 1, two)
        losses = trainer.fit(*batch()[:2], batch_size=8, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < 0.97 * losses[0], losses
    for weight in trainer.trainable_weights:
        assert np.array_equal(*weight.value.values), weight.path
"""


def test_on_two_devices_the_loss_is_the_same_and_every_gpu_precision_trains():
    done = subprocess.run([sys.executable, "-c", ON_TWO_DEVICES], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert engines.gpu_policy(7, 1) == "mixed_float16" != engines.gpu_policy(7, 2)


def test_joining_gives_a_say_to_the_path_that_did_not_learn_by_heart():
    rng, labels = np.random.default_rng(0), np.arange(900) % 3

    def examples(second_noise):
        signal = np.eye(3)[labels]
        return np.c_[signal + rng.normal(0, 0.6, (900, 3)), signal + rng.normal(0, second_noise, (900, 3))], labels

    (kernel, bias), says = joined_head(examples(0.01), examples(0.6), [3, 3], 3)
    features = examples(0.6)[0]
    alone = np.mean(features[:, 3:].argmax(1) == labels)
    assert says.min() > 0.05 and np.mean((features @ kernel + bias).argmax(1) == labels) > alone + 0.08
    noise = np.random.default_rng(0).normal(size=(len(labels), 6)), labels  # On which no new head learns anything.
    own = joined_head(noise, examples(0.6), [3, 3], 3, [(1, (np.eye(3), np.zeros(3)))])[0]
    assert np.mean((features @ own[0] + own[1]).argmax(1) == labels) > alone - 0.03


def test_a_head_gives_no_say_to_differences_that_rounding_would_swamp():
    labels, rng = np.arange(60) % 3, np.random.default_rng(0)
    features = np.float32(1 + 1e-6 * np.eye(3)[labels])
    kernel, bias = fit_linear(features, labels, 3, 0.3)
    assert np.abs((features + rng.normal(0, 1e-3, features.shape)) @ kernel + bias).max() < 0.1


def test_a_paper_batch_is_cut_to_fit_in_memory():
    engine = replace(engines.find_engine(), policy="mixed_bfloat16")
    networks = {name: build(preset_card(name, ["a", "b"])) for name in ("hfanet", "mobres-field")}
    assert engine.pieces(networks["hfanet"], 32) > 1 and engine.pieces(networks["mobres-field"], 16) == 1
