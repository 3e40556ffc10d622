"""Maps made by hiding parts of the photo: LIME and occlusion."""

from types import SimpleNamespace

import numpy as np

from plant_disease.diagnosis.runner import pooled
from plant_disease.errors import require
from plant_disease.explain.cams import Question, logit_parts
from plant_disease.parallel import ordered_map
from plant_disease.progress import track

SEGMENTS = 60
KERNEL_WIDTH = 0.25  # lime's own for images.
OCCLUSION_GRID = 10


def lime_maps(asked: Question) -> list[np.ndarray]:
    """The whole model's map (of the class's probability), then each path's (of its part of the logit).

    The samples are those of lime's image explainer, built with one lookup each and run on all cores.
    """
    from lime.lime_base import LimeBase
    from skimage.segmentation import slic

    model, pixels, _, index, seed, samples = asked
    segments = slic(pixels, SEGMENTS, compactness=15, start_label=0)
    count = segments.max() + 1
    colours = np.array([pixels[segments == i].mean(0) for i in range(count)]).round().astype(np.uint8)
    starts = np.flatnonzero(np.diff(segments.ravel(), prepend=-1))  # Of the runs of pixels in one segment.
    hidden, owners, lengths = colours[segments], segments.flat[starts], 3 * np.diff(starts, append=segments.size)
    kept = np.random.default_rng(seed).integers(2, size=(samples, count), dtype=np.uint8)
    kept[0] = 1
    difference = pixels - hidden  # Wraps around, and wraps back when added.

    def answer(row: np.ndarray) -> list[float]:
        grids = model.runner.maps(hidden + difference * row[owners].repeat(lengths).reshape(pixels.shape))
        probability = model.head.probabilities(model.head.logits(pooled(grids)[None]))[0, index]
        return [probability, *logit_parts(grids, model.head.kernel[:, index])]

    answers = np.array(list(track(ordered_map(answer, kept), "LIME", samples)))
    distances = 1 - np.sqrt(kept.mean(1))  # The cosine distance to the whole photo.
    lime = LimeBase(lambda distance: np.sqrt(np.exp(-(distance**2) / KERNEL_WIDTH**2)), random_state=seed)
    maps = []
    for column in range(answers.shape[1]):
        weights = dict(
            lime.explain_instance_with_data(kept.astype(float), answers, distances, column, count, "none")[1]
        )
        maps.append(np.array([weights[i] for i in range(count)], np.float32)[segments])
    return maps


def occlusion_maps(asked: Question) -> list[np.ndarray]:
    """How much of the class's probability a grey square takes away."""
    require("train", "Occlusion", "tensorflow", "tf_explain")
    from tf_explain.core.occlusion_sensitivity import OcclusionSensitivity

    model, pixels, index = asked.model, asked.pixels, asked.number

    def probabilities(view: np.ndarray) -> np.ndarray:
        """In float: what one square takes away is often less than int8's error."""
        features = pooled(model.runner.maps(view, exact=True))
        return np.asarray(model.head.probabilities(model.head.logits(features[None]))[0])

    def predict(batch: np.ndarray, **_: object) -> np.ndarray:
        """tf-explain paints with 127.5 and expects probabilities, so it gets a model of 0 to 255 that gives them."""
        return np.array(list(ordered_map(probabilities, batch.round().astype(np.uint8))))

    patch = -(-len(pixels) // OCCLUSION_GRID)
    doubt = OcclusionSensitivity().get_sensitivity_map(
        SimpleNamespace(predict=predict), pixels.astype(np.float32), index, patch
    )
    return [np.asarray(doubt - (1 - probabilities(pixels)[index]), np.float32)]
