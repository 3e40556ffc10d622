"""Users' names in any script. matplotlib joins their letters and finds each one's font, on every platform."""

import threading
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:
    from matplotlib.font_manager import FontProperties

FONTS = Path(__file__).with_name("fonts")
JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in Indic scripts and Persian.
LOCK = threading.Lock()  # matplotlib is not safe on several threads.


@cache
def families() -> list[str]:
    """For matplotlib, which takes each letter from the first that has it."""
    from matplotlib.font_manager import fontManager, get_font

    paths = sorted(FONTS.glob("*.tt[fc]"))
    for path in paths:
        fontManager.addfont(path)
    return ["DejaVu Sans", *(get_font(path).family_name for path in paths)]


def printable(text: str) -> str:
    """Accents composed, spaces plain, and control characters as question marks."""
    spaced = (" " if unicodedata.category(c) == "Zs" else c for c in unicodedata.normalize("NFC", text))
    return "".join(c if c.isprintable() or c in JOINERS else "?" for c in spaced)


def is_latin(text: str) -> bool:
    """Pillow draws such text alone: importing matplotlib would take longer than a whole diagnosis."""
    return all(c < "\u0250" or c in "…–—‘’“”" for c in text)  # noqa: RUF001


@cache
def latin_font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf", size)


def any_font(size: int) -> FontProperties:
    from matplotlib.font_manager import FontProperties

    return FontProperties(family=families(), size=size)


def length(text: str, size: int, bold: bool = False) -> float:
    """In pixels."""
    if is_latin(text):
        return latin_font(size, bold).getlength(text)
    with LOCK:
        from matplotlib.backends.backend_agg import RendererAgg

        return float(RendererAgg(1, 1, 72).get_text_width_height_descent(text, any_font(size), False)[0])


def letter(draw: ImageDraw.ImageDraw, x: float, y: float, text: str, fill: str, size: int, bold: bool = False) -> None:
    """One line, from its top left corner. Only Latin has a bold."""
    if is_latin(text):
        draw.text((x, y), text, fill, latin_font(size, bold))
        return
    width, ascent = round(length(text, size)), latin_font(size, bold).getmetrics()[0]
    with LOCK:
        from matplotlib.backends.backend_agg import RendererAgg

        canvas = RendererAgg(width + 2 * size, 3 * size, 72)  # With a margin for marks above, below and beside.
        canvas.draw_text(canvas.new_gc(), size, size + ascent, text, any_font(size), 0)
        ink = Image.fromarray(np.array(canvas.buffer_rgba())[..., 3])
    draw.bitmap((round(x) - size, round(y) - size), ink, fill)
