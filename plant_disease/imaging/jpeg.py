"""What a JPEG's decoder does not tell: how its scans are laid out, and whether they are all there."""

import io
import os
import random
import re
from collections.abc import Iterator
from typing import IO

from PIL import Image

START, SCAN, END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")  # The markers that have a length after them.


def ends_in_zeros(file: IO[bytes]) -> bool:
    """An interrupted copy leaves a JPEG whose last scan runs into zeros, which a decoder takes for pixels."""
    file.seek(max(file.seek(0, os.SEEK_END) - 512, 0))
    if any(file.read()):
        return False
    file.seek(0)
    content = file.read()
    return content.rfind(END) < content.rfind(SCAN)


def scans(content: bytes) -> Iterator[tuple[bytes, range]]:
    """Each scan's components, and the coefficients whose last bit it holds (T.81, B.2.3)."""
    position = 0
    while found := SEGMENT.search(content, position):
        position = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        if found[0] == SCAN and len(header := content[found.end() + 2 : position]) > 5:
            first, last, bits = header[-3:]
            yield header[1:-3:2], range(0) if bits & 15 else range(first, last + 1)


def splits_components(image: Image.Image, content: bytes) -> bool:
    """Then, as for a progressive file, the decoder holds every coefficient, at whatever scale it decodes."""
    components, _ = next(scans(content), (b"", None))
    return len(components) < len(image.getbands())


def is_whole(content: bytes, draft: tuple[int, int] | None) -> bool:
    """Whether a JPEG with no end marker has every pixel.

    Given the marker, a decoder silently makes up whatever is missing. So every scan must have begun, and the last has
    ended only if noise after it changes nothing.
    """

    def counts(ending: bytes) -> list[int]:
        image = Image.open(io.BytesIO(content + ending + END), formats=["JPEG"])
        image.draft(None, draft)
        return image.histogram()

    def noise(seed: int) -> bytes:
        """With restart markers, for a file that was cut at one."""
        part = random.Random(seed).randbytes(256).replace(b"\xff", b"")
        return part + b"".join(bytes([0xFF, marker]) + part for marker in range(0xD0, 0xD8))

    header = Image.open(io.BytesIO(content), formats=["JPEG"])
    begun = {
        (component, coefficient)
        for components, coefficients in scans(content)
        for component in components
        for coefficient in (coefficients if "progressive" in header.info else range(64))
    }
    return len(begun) == 64 * len(header.getbands()) and counts(b"") == counts(noise(0)) == counts(noise(1))
