"""A folder's arithmetic is done on a few photos at a time. One by one, NumPy's calls add a fifth to its time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from plant_disease.diagnosis.result import Failure
from plant_disease.parallel import ordered_map, until_error

BATCH = 24


def batchwise[Item, Result](
    work: Callable[[list[Item]], list[Result]], items: Iterable[Item | Failure]
) -> Iterator[Result | Failure]:
    """`work`'s result for each item, in order. A failure keeps its place."""

    def finish(batch: list[Item | Failure]) -> list[Result | Failure]:
        good = [one for one in batch if not isinstance(one, Failure)]
        results = iter(work(good) if good else ())
        return [one if isinstance(one, Failure) else next(results) for one in batch]

    errors: list[Exception] = []
    rest = until_error(items, errors)
    for results in ordered_map(finish, iter(lambda: list(islice(rest, BATCH)), []), ahead=1):
        yield from results
    if errors:
        raise errors.pop()
