"""One pass over a set of photos: decode each, note those that fail, and mark the copies."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from PIL import Image

from plant_disease.datasets.duplicates import copy_sets
from plant_disease.datasets.photos import Photos
from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging.decode import read, squash
from plant_disease.parallel import ordered_map
from plant_disease.progress import log, track


def read_each[Result](
    paths: Sequence[str], size: int, work: Callable[[np.ndarray], Result], what: str
) -> Iterator[Result | PhotoError]:
    """`work` on each photo squashed to `size`, or the error that reading it gave."""
    return read_each_image(paths, lambda image: work(squash(image, size)), what)


def read_each_image[Result](
    paths: Sequence[str], work: Callable[[Image.Image], Result], what: str
) -> Iterator[Result | PhotoError]:
    def one(path: str) -> Result | PhotoError:
        try:
            return work(read(path))
        except PhotoError as error:
            return PhotoError(str(error))  # Without the traceback, which holds the decoder's buffers.

    yield from track(ordered_map(one, paths), what, len(paths))


def readable[Result](photos: Photos, results: Sequence[Result | PhotoError]) -> tuple[Photos, list[Result]]:
    """List and skip the photos that failed."""
    for result in results:
        if isinstance(result, PhotoError):
            log.warning(f"Skipped: {result}")
    good = [result for result in results if not isinstance(result, PhotoError)]
    if not good:
        raise UserError("none of the photos could be read")
    return photos[[not isinstance(result, PhotoError) for result in results]], good


def mark_copies(photos: Photos, prints: Sequence[np.ndarray]) -> Photos:
    return photos.changed(copies=copy_sets(np.array(prints)))
