"""head.npz: the dense layer, its calibration, and what the training photos' features looked like.

`xp` is NumPy, or TensorFlow's equivalents when the same arithmetic goes into an exported graph. Products are einsums
because NumPy's `@` would wake BLAS threads, which then spin against LiteRT's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Head:
    kernel: np.ndarray  # features x classes
    bias: np.ndarray
    temperature: np.ndarray
    centre: np.ndarray  # The mean of the training features, each scaled to length 1,
    basis: np.ndarray  # and their main directions around it: features x directions.

    def logits(self, features: Any, xp: Any = np) -> Any:
        return xp.einsum("nd,dc->nc", features, self.kernel) + self.bias

    def probabilities(self, logits: Any, xp: Any = np) -> Any:
        return softmax(logits / self.temperature, xp)

    def novelty(self, features: Any, xp: Any = np) -> Any:
        """The squared part of the features that the training photos' main directions cannot account for."""
        offset = unit(features, xp) - self.centre
        known = xp.einsum("nd,dk->nk", offset, self.basis)
        return xp.sum(offset * offset, axis=1) - xp.sum(known * known, axis=1)


def softmax(logits: Any, xp: Any = np) -> Any:
    raised = xp.exp(logits - xp.max(logits, axis=-1, keepdims=True))
    return raised / xp.sum(raised, axis=-1, keepdims=True)


def unit(features: Any, xp: Any = np) -> Any:
    return features / xp.sqrt(xp.sum(features * features, axis=1, keepdims=True) + 1e-12)
