"""The photos that a report shows, each beside its map."""

import os
from itertools import chain, islice, zip_longest
from xml.etree.ElementTree import Element

from PIL import Image, ImageOps

from plant_disease.errors import PhotoError
from plant_disease.explain.figure import overlay
from plant_disease.explain.methods import default_map
from plant_disease.imaging.decode import read, squash
from plant_disease.imaging.inline import jpeg_url
from plant_disease.labels.label import display
from plant_disease.parallel import ordered_map
from plant_disease.survey.leaf import Leaf
from plant_disease.survey.markup import tag
from plant_disease.survey.plot import Plot
from plant_disease.survey.result import Survey

SAMPLES, PER_PLOT = 12, 3  # Each costs a second decoding and pass.
SIDE = 240


def typical(plot: Plot) -> list[Leaf]:
    """The photo of middling confidence, not the best, of each main condition and of the unsure ones."""
    ranked = sorted(plot.leaves, key=lambda leaf: leaf.diagnosis.confidence)
    labels = [one.label for one in plot.conditions if one.diagnosed][:PER_PLOT]
    kinds = [[leaf for leaf in ranked if leaf.verdict == "diagnosed" and leaf.label == label] for label in labels]
    kinds.append([leaf for leaf in ranked if leaf.verdict == "unsure"])
    return [own[len(own) // 2] for own in kinds if own][:PER_PLOT]


def figure(survey: Survey, leaf: Leaf) -> Element | None:
    model = survey.model
    try:
        image = read(leaf.shot.path)
    except PhotoError:  # It has gone since the survey.
        return None
    pictures: list[Image.Image] = [ImageOps.pad(image, (SIDE, SIDE), color="white")]
    if leaf.label in model.classes:
        pixels = squash(image, model.card.size)
        heat = overlay(
            ImageOps.contain(image, (SIDE, SIDE)), default_map(model, pixels, model.runner.maps(pixels), leaf.label)
        )
        pictures.append(ImageOps.pad(heat, (SIDE, SIDE), color="white"))
    for picture in pictures:
        picture.info = {}  # Pillow would write some of it into the thumbnail.
    images = [tag("img", src=jpeg_url(one), alt=alt) for one, alt in zip(pictures, ("Photo", "Its map"), strict=False)]
    answer = f"{display(leaf.label)}, reviewed" if leaf.decided else str(leaf.diagnosis)
    return tag("figure", *images, tag("figcaption", answer, tag("small", os.path.basename(leaf.shot.path))))


def samples(survey: Survey, plots: list[Plot]) -> dict[str, list[Element]]:
    """By plot. The plots take turns, so the first ones have a sample if there are too many for all."""
    chosen = list(islice(filter(None, chain(*zip_longest(*map(typical, plots[:SAMPLES])))), SAMPLES))
    found: dict[str, list[Element]] = {}
    for leaf, one in zip(chosen, ordered_map(lambda leaf: figure(survey, leaf), chosen), strict=True):
        if one is not None:
            found.setdefault(leaf.shot.plot, []).append(one)
    return found
