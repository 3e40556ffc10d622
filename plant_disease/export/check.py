"""Does an export answer as the Keras model does?"""

from collections.abc import Sequence

import keras
import numpy as np
from PIL import Image, ImageEnhance

from plant_disease.diagnosis.quality import quality
from plant_disease.diagnosis.regions import blemish_of
from plant_disease.diagnosis.runner import pooled, prepare
from plant_disease.diagnosis.verdict import Judge
from plant_disease.errors import ExportError, PhotoError
from plant_disease.explain.cams import GRADCAM
from plant_disease.explain.focus import focused, tint_of
from plant_disease.export import Agreement
from plant_disease.export.formats import Draft, Run
from plant_disease.export.metadata import crop_rows
from plant_disease.imaging.decode import read, squash
from plant_disease.imaging.iace import iace
from plant_disease.imaging.sample import sample_leaf
from plant_disease.progress import log

PHOTOS = 64
# Means over the photos: of the largest gap in a probability, the mean gap in the heat map, and verdicts that differ
# (the last with no crop named, and again over every crop).
LIMITS = {None: (0.01, 0.02, 0.1), "fp16": (0.02, 0.03, 0.1), "int8": (0.1, 0.05, 0.2)}


def check_photos(paths: Sequence[str]) -> list[Image.Image]:
    """An even pick of the user's photos or, with none, views of the drawn leaf."""
    photos = []
    for path in paths[:: -(-len(paths) // PHOTOS) or 1]:
        try:
            photo = read(path)
            photos.append(photo.reduce(max(min(photo.size) // 512, 1)))
        except PhotoError as error:
            log.warning(f"Skipped: {error}")
    if photos:
        return photos
    leaf = sample_leaf()
    views = (leaf.rotate(75 * i).crop((25 * i, 15 * i, 1280 - 10 * i, 960 - 12 * i)) for i in range(12))
    return [ImageEnhance.Brightness(view).enhance(0.75 + 0.05 * i) for i, view in enumerate(views)]


def compare(run: Run, draft: Draft, body: keras.Model, photos: list[Image.Image]) -> Agreement:
    """`body` is the network's own, unrounded. An export that gives only probabilities is checked on those."""
    card, head, judge, form = draft.folder.card, draft.folder.head, Judge(draft.folder.card), draft.form
    rows, crops = [], crop_rows(card)
    for photo in photos:
        pixels = squash(photo, card.size)
        given = np.asarray(photo) if form.resizes else iace(pixels) if card.iace and not form.applies_iace else pixels
        got = {name: np.asarray(value)[0] for name, value in run(given[None]).items()}
        grids = [grid[0] for grid in keras.tree.flatten(body.predict_on_batch(prepare(pixels, card)[None]))]
        features, best = pooled(grids)[None], got["probabilities"].argmax()
        wanted = head.probabilities(head.logits(features))
        poor = judge.poor(quality(pixels, photo.size if form.resizes else None, card.iace))
        each = np.concatenate([judge.within(wanted, crop) for crop in crops])
        novelty = judge.strangeness(wanted, head.novelty(features))
        verdict, reason = judge.rule(each, novelty, poor, blemish_of(head, judge, grids, features[0]))
        heat = GRADCAM.maps(grids, head.kernel[:, best], card.size)[0].clip(0)
        heat = focused(heat, tint_of(prepare(pixels, card)) * judge.sick[best])
        judges, maps = "verdict" in got, "heatmap" in got
        rows.append(
            (
                np.abs(got["probabilities"] - wanted[0]).max(),
                np.abs(got["heatmap"] - heat / (heat.max() + 1e-6)).mean() if maps else 0,
                judges and (got["verdict"], got["reason"]) != (verdict[0], reason[0]),
                judges and np.mean((got["crop_verdict"] != verdict) | (got["crop_reason"] != reason)),
                best == wanted.argmax(),
            )
        )
    gap, heat_gap, verdicts, named, same = np.mean(rows, 0).tolist()
    largest = float(np.max(rows, 0)[0])
    gaps = f"{gap:.2g} on average and {largest:.2g} at worst"
    agreement = f"on {len(photos)} images: same class {same:.0%}, probabilities within {gaps}"
    agreement += f", same verdict {1 - verdicts:.0%} ({1 - named:.0%} over all crops)" * judges
    agreement += f", heat maps within {heat_gap:.2g}" * maps
    limits = LIMITS[draft.quantize]
    if not np.less_equal((gap, heat_gap, max(verdicts, named)), limits).all():
        allowed = f"{limits[0]} on average, heat maps within {limits[1]}, same verdict {1 - limits[2]:.0%}"
        raise ExportError(f"nothing was written, as the export disagrees with Keras {agreement}. Allowed: {allowed}")
    found = Agreement(images=len(photos), same_class=same, mean_gap=gap, largest_gap=largest, agreement=agreement)
    if judges:
        found["same_verdict"] = 1 - verdicts
    return found
