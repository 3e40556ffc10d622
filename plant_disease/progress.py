"""How library code reports on long jobs without printing: messages go to `log`, progress through `track`."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

log = logging.getLogger("plant_disease")
display: Callable[[Iterable[Any], str, int | None], Iterable[Any]] | None = None  # The command line sets this.


def track[Item](items: Iterable[Item], what: str, total: int | None) -> Iterable[Item]:
    return display(items, what, total) if display else items
