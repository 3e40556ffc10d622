"""Ordered, bounded work on threads. Decoding, OpenCV and LiteRT all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def until_error[Item](items: Iterable[Item], errors: list[Exception]) -> Iterator[Item]:
    """Ends where `items` raises, and notes the error, so that one who reads ahead can finish what came before it."""
    try:
        yield from items
    except Exception as error:
        errors.append(error)


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = CORES, ahead: int = 4
) -> Iterator[Result]:
    """Like `map`, a few items a worker ahead of the reader, so that memory is flat however many there are."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    errors: list[Exception] = []
    try:
        for item in until_error(items, errors):
            pending.append(pool.submit(work, item))
            if len(pending) >= ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        if errors:
            raise errors.pop()
    finally:
        pool.shutdown(cancel_futures=True)
