"""The share of a plot's leaves for which an answer is yes, from each photo's evidence.

With a share p, a photo whose likelihood ratio is r has the likelihood p r + 1 - p. The estimate is the most likely p.
The interval holds every p that a likelihood-ratio test keeps, with all the log ratios moved by up to `doubt` either
way: a new camera or orchard tilts all of a model's answers in one direction.
"""

from typing import NamedTuple

import numpy as np

GRID = np.linspace(0, 1, 1001)
KEPT = 1.92  # Half of chi-squared's 95% point, for one degree of freedom.
VAGUE = 0.8  # An interval this wide says nothing.
CERTAIN = 30.0  # A log ratio that no doubt can move.


class Share(NamedTuple):
    share: float | None  # None where there is no leaf.
    low: float  # The ends of its 95% interval.
    high: float

    def moved(self, share: float) -> Share:
        """With another estimate, which the interval is stretched to hold."""
        share = round(float(share), 3)
        return Share(share, min(self.low, share), max(self.high, share))

    def at_most(self, other: Share) -> Share:
        share = self.share and min(self.share, other.share or 0)
        return Share(share, min(self.low, other.low), min(self.high, other.high))

    @property
    def vague(self) -> bool:
        return self.high - self.low >= VAGUE

    @property
    def words(self) -> tuple[str, str]:
        """The estimate, unless the interval says that it means nothing, and the interval."""
        if self.share is None:
            return "no leaves", ""
        best = "cannot tell" if self.vague else f"{self.share:.0%}"
        return best, f" ({self.low:.0%} to {self.high:.0%})"

    def __str__(self) -> str:
        return "".join(self.words)


def log_likelihood(ratios: np.ndarray) -> np.ndarray:
    """At each share of GRID, less the greatest."""
    values, counts = np.unique(ratios, return_counts=True)
    total = np.einsum("gv,v->g", np.log(np.outer(GRID, np.exp(values)) + (1 - GRID)[:, None]), counts)
    return np.asarray(total - total.max())


def estimate(ratios: np.ndarray, doubt: np.ndarray, guess: float) -> Share:
    """`ratios` and `doubt` are logs, one per photo. `guess` settles a tie, as when no photo tells anything."""
    share = GRID[np.argmax(log_likelihood(ratios) - 1e-6 * np.abs(GRID - guess))]
    low, high = GRID[log_likelihood(ratios - doubt) >= -KEPT][0], GRID[log_likelihood(ratios + doubt) >= -KEPT][-1]
    return Share(None, round(float(low), 3), round(float(high), 3)).moved(share)
