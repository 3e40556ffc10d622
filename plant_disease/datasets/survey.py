"""One pass over a set of photos: decode each, note those that fail, and mark the copies."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from plant_disease.datasets.duplicates import copy_sets
from plant_disease.errors import PhotoError, UserError
from plant_disease.imaging.decode import read, squash
from plant_disease.parallel import ordered_map
from plant_disease.progress import log, track

Result = TypeVar("Result")


def survey(
    paths: Sequence[str], size: int, work: Callable[[np.ndarray], Result], what: str
) -> Iterator[Result | PhotoError]:
    """`work` on each photo squashed to `size`, or the error that reading it gave."""

    def one(path: str) -> Result | PhotoError:
        try:
            return work(squash(read(path), size))
        except PhotoError as error:
            return PhotoError(str(error))  # Without the traceback, which holds the decoder's buffers.

    yield from track(ordered_map(one, paths), what, len(paths))


def readable(photos: pd.DataFrame, results: Sequence[Result | PhotoError]) -> tuple[pd.DataFrame, list[Result]]:
    """List and skip the photos that failed."""
    for result in results:
        if isinstance(result, PhotoError):
            log.warning(f"Skipped: {result}")
    good = [result for result in results if not isinstance(result, PhotoError)]
    if not good:
        raise UserError("none of the photos could be read")
    return photos[[not isinstance(result, PhotoError) for result in results]].reset_index(drop=True), good


def mark_copies(photos: pd.DataFrame, prints: Sequence[np.ndarray]) -> pd.DataFrame:
    """Add the column `copies`: a number that a photo shares with its copies alone."""
    return photos.assign(copies=copy_sets(np.array(prints)))
