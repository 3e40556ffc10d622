"""Change a dense layer so that it learns new photos, and answers the remembered ones as it did."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from plant_disease.training.linear import Linear, one_blas_thread

SHRINK = 0.1  # Added to the remembered features' covariance, as a share of their mean variance.
STIFFNESS = 0.3  # The cost of a change to one logit that is 1 on a usual remembered photo, in new photos' log losses.
REHEARSAL = 0.25  # A remembered photo's weight beside a new one's.
MARGIN = 2.0  # The lead, in logits, that a new class's photos must gain over the old classes: new ones come less near.
DIRECTIONS = 256


class Rehearsal:
    """`layer` gives calibrated logits for the old classes, which come first among `classes`."""

    def __init__(self, layer: Linear, remembered: np.ndarray, classes: int) -> None:
        kernel, bias = layer
        self.old, new = len(bias), classes - len(bias)
        self.wanted = np.pad(softmax(remembered @ kernel + bias, 1), ((0, 0), (0, new)))
        self.kernel, self.bias = np.pad(kernel, ((0, 0), (0, new)), "mean"), np.pad(bias, (0, new), "median")
        self.remembered, self.centre = remembered, remembered.mean(0)
        self.logits = remembered @ self.kernel + self.bias
        offsets = remembered - self.centre
        spread = offsets.T @ offsets / len(offsets)
        spread[np.diag_indices_from(spread)] += SHRINK * spread.diagonal().mean() + 1e-8
        self.factor = cho_factor(spread)

    def directions(self, features: np.ndarray) -> np.ndarray:
        """Those in which these photos differ most from the remembered ones, scaled so that the latter vary by 1.

        The cheapest change that fits the new photos lies among them, so a fit has few unknowns and takes no time.
        """
        offsets = features[:: -(-len(features) // (4 * DIRECTIONS))] - self.centre
        solved = cho_solve(self.factor, offsets.T)
        sizes, ways = np.linalg.eigh(offsets @ solved)
        kept = np.flatnonzero(sizes > 1e-4 * sizes.max())[-DIRECTIONS:]
        return np.asarray(solved @ (ways[:, kept] / np.sqrt(sizes[kept])), np.float32)

    def fit(self, views: np.ndarray, labels: np.ndarray) -> Linear:
        """`views` is photos x views x features."""
        features, labels, share = views.reshape(-1, views.shape[2]), labels.repeat(views.shape[1]), 1 / views.shape[1]
        basis = self.directions(features)
        inputs = np.r_[features, self.remembered] @ basis - self.centre @ basis
        inputs = np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)
        start = np.r_[features @ self.kernel + self.bias, self.logits]
        start[: len(labels), : self.old] += MARGIN * (labels >= self.old)[:, None]
        wanted = np.r_[share * np.eye(len(self.bias), dtype=np.float32)[labels], REHEARSAL * self.wanted]
        weights = wanted.sum(1, keepdims=True)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            change = flat.reshape(-1, len(self.bias)).astype(np.float32)
            logs = log_softmax(start + inputs @ change, 1)
            slope = inputs.T @ (weights * np.exp(logs) - wanted) + 2 * STIFFNESS * change
            return float(STIFFNESS * flat @ flat - np.sum(wanted * logs, dtype=float)), slope.ravel().astype(float)

        zero = np.zeros(inputs.shape[1] * len(self.bias))
        with one_blas_thread():
            found = minimize(loss, zero, jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-5}).x
        change = found.reshape(-1, len(self.bias)).astype(np.float32)
        kernel = basis @ change[:-1]
        return self.kernel + kernel, self.bias + change[-1] - self.centre @ kernel
