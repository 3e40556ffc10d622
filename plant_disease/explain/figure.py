"""The figure, drawn with Pillow: importing matplotlib would take longer than the whole diagnosis."""

import os
import textwrap
import unicodedata

import numpy as np
from PIL import Image, ImageDraw

from plant_disease.diagnosis.result import Diagnosis, percent
from plant_disease.explain import METHODS
from plant_disease.explain.cams import resized
from plant_disease.imaging.lettering import length, letter, printable
from plant_disease.labels.label import display

PANEL, GAP, TITLE = 448, 20, 28
DIMMED = 0.3  # The light that is left where there is no evidence.
LINES = {0.45: "#00e5ff", 0.8: "#ffffff"}  # By share of the peak.
INK, MUTED, BAR, TRACK = "#1b1b1b", "#555555", "#33608c", "#e6e6e6"
PATH_TITLES = {"residual": "residual path", "mobilenet": "MobileNetV2 path"}


def wrapped(note: str, room: int) -> list[str]:
    """A letter takes about 7 pixels, and a Chinese one 14."""
    columns, wide = room // 7, sum(unicodedata.east_asian_width(c) in "WF" for c in note)
    return textwrap.wrap(note, max(columns - wide, columns // 2))


def fitted(image: Image.Image) -> Image.Image:
    scale = PANEL / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def overlay(photo: Image.Image, values: np.ndarray) -> Image.Image:
    """The photo in its own colours, dimmed where there is no evidence, with lines around the strongest parts."""
    levels = resized(values, photo.size) / max(float(values.max()), 1e-12)
    light = DIMMED + (1 - DIMMED) * np.clip(levels / 0.6, 0, 1)
    shown = Image.composite(photo, Image.new("RGB", photo.size), Image.fromarray((255 * light).astype(np.uint8)))
    for level, colour in LINES.items():
        inside = np.pad(levels > level, (0, 2), "edge")
        edge = (inside[:-2, :-2] != inside[2:, :-2]) | (inside[:-2, :-2] != inside[:-2, 2:])
        shown.paste(colour, mask=Image.fromarray(edge))
    return shown


def title_of(name: str) -> str:
    method, _, path = name.partition("_")
    return f"{METHODS[method].title}, {PATH_TITLES[path]}" if path else METHODS[method].title


def draw_figure(photo: Image.Image, diagnosis: Diagnosis, label: str, maps: dict[str, np.ndarray]) -> Image.Image:
    panels = [(os.path.basename(diagnosis.path or "Photo"), photo)]
    panels += [(title_of(name), overlay(photo, values)) for name, values in maps.items()]
    by_path = any("_" in name for name in maps)
    columns = 4 if by_path else 2 if len(panels) == 4 else min(len(panels), 3)
    cells = [(0, 0), *((i // 3, 1 + i % 3) if by_path else divmod(i + 1, columns) for i in range(len(maps)))]
    cell_width, cell_height = max(photo.width, 336) + GAP, TITLE + photo.height + GAP
    width = GAP + columns * cell_width
    notes = [line for note in diagnosis.advice + diagnosis.caveats for line in wrapped(note, width - 2 * GAP)]
    foot = 64 + (cells[-1][0] + 1) * cell_height
    figure = Image.new("RGB", (width, foot + 96 + 19 * len(notes)), "white")
    draw = ImageDraw.Draw(figure)

    def write(x: float, y: float, text: str, room: float, size: int = 15, fill: str = INK, right: bool = False) -> None:
        text, bold = printable(text[:200]), size > 20
        while (taken := length(text, size, bold)) > room and len(text) > 1:
            text = text[: min(len(text) - 2, int(len(text) * max(room, 0) / taken))] + "…"
        letter(draw, x - taken * right, y, text, fill, size, bold)

    write(GAP, GAP, str(diagnosis), width - 2 * GAP, 22)
    for (row, column), (title, image) in zip(cells, panels, strict=True):
        x, y = GAP + column * cell_width, 64 + row * cell_height
        write(x, y + 2, title, cell_width - GAP, fill=MUTED)
        figure.paste(image, (x, y + TITLE))
    room = cell_width - GAP
    for i, candidate in enumerate(diagnosis.top):
        y = foot + 28 * i
        write(GAP, y, display(candidate.label), room - 56, 14)
        write(GAP + room, y, percent(candidate.probability), 56, 14, right=True)
        draw.rectangle((GAP, y + 19, GAP + room, y + 22), TRACK)
        draw.rectangle((GAP, y + 19, GAP + round(room * candidate.probability), y + 22), BAR)
    x = GAP + cell_width
    write(x, foot, f"Evidence for {display(label)}", width - x - GAP, 14)
    figure.paste(overlay(Image.new("RGB", (room, 16), "#5f9445"), np.linspace(0, 1, 256)[None]), (x, foot + 24))
    write(x, foot + 44, "none", room, 13, MUTED)
    write(x + room, foot + 44, "strongest, inside the white line", room, 13, MUTED, right=True)
    for i, line in enumerate(notes):
        write(GAP, foot + 90 + 19 * i, line, width - GAP, 13, MUTED)
    return figure
