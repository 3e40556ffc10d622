"""Cheaper kernels that change a convolution's outputs as little as possible, on the inputs that it really gets.

A kernel here is groups x outputs x inputs, and its patches are groups x samples x inputs. A plain convolution is one
group; a depthwise one has a group for each channel.
"""

import numpy as np

DAMPING = 0.01  # Added to each input's variance, as a share of their mean: other photos will differ from these.


def covariance(patches: np.ndarray) -> np.ndarray:
    centred = patches - patches.mean(1, keepdims=True)
    return np.asarray(centred.swapaxes(1, 2) @ centred / patches.shape[1])


def rounded(kernel: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Whole numbers within 127. Those not yet rounded make up for each one's error (GPTQ, Frantar et al. 2023)."""
    spread = covariance(patches).astype(np.float64)
    spread += (DAMPING * np.einsum("gii->g", spread)[:, None, None] / kernel.shape[2] + 1e-9) * np.eye(kernel.shape[2])
    factor = np.linalg.cholesky(spread)
    shares = (factor / np.einsum("gii->gi", factor)[:, None]).swapaxes(1, 2).astype(np.float32, order="C")
    whole, error = np.zeros_like(kernel), np.zeros_like(kernel)
    for i in reversed(range(kernel.shape[2])):
        owed = (error[..., i:] @ shares[:, i, i:, None])[..., 0]
        whole[..., i] = (kernel[..., i] + owed).round().clip(-127, 127)
        error[..., i] = kernel[..., i] - whole[..., i]
    return whole


def main_directions(outputs: np.ndarray, lost: float, multiple: int) -> np.ndarray:
    """Channels x the fewest directions that hold all but `lost` of the outputs' variance (Zhang et al. 2015)."""
    variances, directions = np.linalg.eigh(covariance(outputs[None])[0])
    needed = max((np.cumsum(variances) > lost * variances.sum()).sum(), 1)
    return np.asarray(directions[:, -multiple * -(-needed // multiple) :])
