"""What decoding a photo may cost: alone, and with those on other threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from PIL import Image

from plant_disease.errors import PhotoError


class Limit(NamedTuple):
    megapixels: int
    cost: float  # The decoder's peak, in bytes a pixel.


# Phones save JPEG and 8-bit HEIC of 200 megapixels, and medium-format cameras TIFF and 10-bit HEIC of 102.
LIMITS = {
    "JPEG": Limit(250, 0),  # Decoded at a reduced scale, a few rows at a time.
    "progressive JPEG": Limit(110, 8),
    "HEIC": Limit(210, 7),
    "deep-colour HEIC": Limit(110, 15),
    "TIFF": Limit(110, 12),
    "PNG": Limit(110, 4),
    "BMP": Limit(110, 4),
    "GIF": Limit(110, 4),
    "WebP": Limit(52, 17),
    "AVIF": Limit(52, 17),
    "an image in memory": Limit(250, 4),
}
MAX_PIXELS = max(limit.megapixels for limit in LIMITS.values()) * 10**6
MAX_SIDE = 65_535
KEPT_PIXELS = 17_000_000  # A larger photo is reduced as soon as it is decoded.
COPIES = 13  # Bytes for each kept pixel, to flatten, convert and turn it.

if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)  # Pillow has no limit per call.
# glibc always hands a freed block of over 32 MB back to the system, but keeps Pillow's usual 16 MB ones for reuse.
Image.core.set_block_size(64 * 2**20)


def decoding_cost(size: tuple[int, int], kind: str, name: str) -> float:
    """In bytes. Refuses a photo that is over its kind's limit."""
    (width, height), limit = size, LIMITS[kind]
    if width * height > limit.megapixels * 10**6:
        raise PhotoError(f"{name} is {width} x {height}, over the limit of {limit.megapixels} megapixels for {kind}")
    if max(size) > MAX_SIDE:
        raise PhotoError(f"{name} is {width} x {height}, over the limit of {MAX_SIDE:,} pixels a side")
    if not width * height:
        raise PhotoError(f"{name} is empty")
    return width * height * limit.cost


class Budget:
    """Bytes that threads share, in turn. Work that needs more than all of them runs alone."""

    def __init__(self, total: int) -> None:
        self.total = self.free = total
        self.turn, self.change = threading.Lock(), threading.Condition()

    @contextmanager
    def share(self, cost: float) -> Iterator[None]:
        taken = min(int(cost), self.total)
        with self.turn, self.change:  # Holding the turn while waiting keeps small photos from starving a large one.
            self.change.wait_for(lambda: self.free >= taken)
            self.free -= taken
        try:
            yield
        finally:
            with self.change:
                self.free += taken
                self.change.notify()


MEMORY = Budget(10**9)
