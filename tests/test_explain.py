from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tf_explain.core.grad_cam import GradCAM

import plant_disease
from plant_disease import UserError
from plant_disease.diagnosis.runner import prepare
from plant_disease.evaluation.faithfulness import areas, curves, points_at
from plant_disease.explain.cams import GRADCAM, GRADCAM_PLUS, LAYERCAM, resized
from plant_disease.imaging.decode import squash
from plant_disease.models.blocks import last_maps
from plant_disease.models.store import restore
from tests.helpers import COLOURS, TINY


def test_cams_worked_out_by_hand():
    grid = np.array([[[1, 0], [3, 2]]], np.float32)  # One row of two cells, two channels.
    weights = np.array([2, -4], np.float32)  # The gradient is these over the area: 1 and -2.
    assert GRADCAM.of_path(grid, weights).tolist() == [[1, -1]]
    assert LAYERCAM.of_path(grid, weights).tolist() == [[1, 3]]
    # alpha = 1 / (2 + 4 * 1) in both cells, so the first channel weighs 2 / 6; the second has no positive gradient.
    assert GRADCAM_PLUS.of_path(grid, weights) == pytest.approx(np.array([[1 / 3, 1]]))


def test_the_whole_map_averages_to_the_logit():
    grids = [np.full((4, 4, 1), 2, np.float32), np.full((2, 2, 1), 5, np.float32)]
    assert GRADCAM.maps(grids, np.array([3, -1], np.float32), 8)[0] == pytest.approx(2 * 3 - 5)


@pytest.mark.parametrize("name", ["field", "hfanet"])
def test_cams_agree_with_gradient_tape_and_tf_explain(name, leaf):
    model = plant_disease.load(name, exact=True)
    found, network = model.explain(leaf, "gradcam,gradcam++", paths=True), restore(model.folder)
    index, batch, size = (
        model.classes.index(found.label),
        prepare(found.pixels, model.card)[None],
        found.pixels.shape[:2],
    )
    with tf.GradientTape() as tape:
        logits, *grids = keras.Model(network.input, [network.output, *last_maps(network)])(batch)
        score = logits[0, index]
    assert found.diagnosis.confidence == pytest.approx(model.head.probabilities(logits.numpy())[0, index], abs=0.01)
    for path, grid, gradient in zip(model.card.network_paths, grids, tape.gradient(score, grids), strict=True):
        a, g = grid[0].numpy().astype(float), gradient[0].numpy().astype(float)
        alpha = g**2 / (2 * g**2 + a.sum((0, 1)) * g**3 + 1e-300)
        wanted = {"gradcam": a @ g.mean((0, 1)), "gradcam++": a @ (alpha * g.clip(0)).sum((0, 1))}
        for method, values in wanted.items():
            ours = found.maps[f"{method}_{path}" if len(grids) > 1 else method]
            assert np.abs(ours - resized(values, size)).max() < 0.03 * np.abs(values).max()
    layer = "out_relu" if name == "field" else "se_3"
    outputs, gradients = GradCAM.get_gradients_and_filters(network, batch, layer, index, use_guided_grads=False)
    theirs = resized(GradCAM.generate_ponderated_output(outputs, gradients)[0].numpy(), size)
    assert np.corrcoef(theirs.ravel(), found.maps.get("gradcam_mobilenet", found.maps["gradcam"]).ravel())[0, 1] > 0.999


@pytest.fixture(scope="module")
def spotted():
    """Healthy green, with rust in the lower left."""
    pixels = np.full((32, 32, 3), COLOURS["Bean___healthy"], np.uint8)
    pixels[12:, :20] = COLOURS["Bean___rust"]
    return plant_disease.load(TINY), pixels


@pytest.mark.parametrize("method", ["gradcam", "gradcam-turned", "occlusion"])
def test_maps_find_a_planted_lesion(spotted, method):
    model, pixels = spotted
    values = model.explain(pixels, method, label="Bean: rust").maps[method]
    assert values[16:, :16].mean() > values[:8].mean()


def test_lime_is_seeded_and_has_a_map_per_path(field, leaf):
    first, again, other = (field.explain(leaf, "lime", paths=True, samples=60, seed=seed).maps for seed in (1, 1, 2))
    assert list(first) == ["lime", "lime_residual", "lime_mobilenet"]
    assert np.array_equal(first["lime"], again["lime"]) and not np.array_equal(first["lime"], other["lime"])
    on_leaf = squash(leaf, 224)[..., 2] < 130
    assert np.abs(first["lime_mobilenet"][on_leaf]).mean() > np.abs(first["lime_mobilenet"][~on_leaf]).mean()


def test_a_true_map_is_more_faithful_than_its_opposite(field, leaf):
    found = field.explain(leaf)
    good, bad = (
        areas(curves(field, found.pixels, sign * found.maps["gradcam"], field.classes.index(found.label), 6))
        for sign in (1, -1)
    )
    assert good["deletion_auc"] < bad["deletion_auc"] and good["insertion_auc"] > bad["insertion_auc"]


def test_areas_and_pointing_by_hand():
    assert list(areas(np.array([[1, 0, 0], [0, 1, 1]])).values()) == pytest.approx([0.25, 0.75, 1 / 3, 2 / 3])
    mask = np.kron([[0, 1], [0, 0]], np.ones((5, 3)))
    assert points_at(np.array([[0, 9], [1, 1]]), mask) and not points_at(np.array([[0, 1], [9, 1]]), mask)


@pytest.mark.parametrize("size", [(300, 600), (3000, 10), (1, 1)])
def test_the_figure_keeps_the_photos_proportions(field, size):
    found = field.explain(Image.new("RGB", size, (255, 0, 255)))
    rows, columns = np.nonzero(
        (np.asarray(replace(found, maps={"focused": np.zeros((7, 7))}).figure()) == (255, 0, 255)).all(2)
    )
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == pytest.approx([side * 448 / max(size) for side in size], abs=1)


def test_a_figure_never_replaces_its_photo(field, leaf_file):
    with pytest.raises(UserError, match="the photo itself"):
        field.explain(leaf_file).save(leaf_file)
