"""Find copies of a photo: resized, re-saved, mirrored or turned by right angles."""

import hashlib

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from plant_disease.datasets.neighbours import near_pairs

SIDE = 32
BANDS = 5  # Of the cosine transform, each way, for the search.
NEIGHBOURS = 8
ALIKE = 0.98  # Cosine of two outlines from which the photos are compared.
SAME = 0.8  # Correlation of fine detail from which two photos are one.
CHUNK = 2048
# The first rows of the orthonormal cosine transform. SciPy has it, but its import would slow a survey.
COSINES = np.cos(np.outer(range(BANDS), np.arange(SIDE) + 0.5) * np.pi / SIDE) * np.sqrt(2 / SIDE)
COSINES[0] /= np.sqrt(2)


def fingerprint(rgb: np.ndarray) -> np.ndarray:
    """A grey thumbnail and the mean colour, as 1,027 bytes."""
    small = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.append(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.array(cv2.mean(small)[:3], np.uint8))


def thumbnails(prints: np.ndarray) -> np.ndarray:
    return prints[:, : SIDE * SIDE].reshape(-1, SIDE, SIDE).astype(np.float32)


def outline(prints: np.ndarray) -> np.ndarray:
    """A few numbers that mirroring and turning leave alone: those only swap and negate cosine coefficients."""
    size = np.abs(COSINES @ thumbnails(prints) @ COSINES.T).astype(np.float32)
    size *= np.sqrt(np.add.outer(range(BANDS), range(BANDS)))  # Drops the brightness, and evens out the bands.
    swapped = size.transpose(0, 2, 1)
    ordered = np.where(np.tri(BANDS, dtype=bool), np.maximum(size, swapped), np.minimum(size, swapped))
    flat = ordered.reshape(len(prints), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-3)


def detail(prints: np.ndarray) -> np.ndarray:
    grey = thumbnails(prints)
    fine = grey - np.reshape([cv2.blur(one, (5, 5), borderType=cv2.BORDER_REFLECT) for one in grey], grey.shape)
    return fine / (np.linalg.norm(fine, axis=(1, 2), keepdims=True) + 1)


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each pair's best correlation over the eight ways to lay one on the other."""
    a, b = detail(first), detail(second)
    ways = [side[:, ::y, ::x] for side in (b, b.transpose(0, 2, 1)) for y in (1, -1) for x in (1, -1)]
    return np.max([np.einsum("nij,nij->n", a, way) for way in ways], axis=0)


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number per item, shared by all that `pairs` link."""
    least, (first, second) = np.arange(count), np.asarray(pairs, int).reshape(-1, 2).T
    while ((one := least[first]) != (other := least[second])).any():
        np.minimum.at(least, np.maximum(one, other), np.minimum(one, other))
        while (least != least[least]).any():
            least = least[least]
    return np.unique(least, return_inverse=True)[1]


def copy_sets(prints: np.ndarray) -> np.ndarray:
    """A number per photo, shared by its copies. Only each photo's nearest outlines are compared in detail."""
    if not len(prints):
        return np.zeros(0, int)
    digests = np.array([hashlib.md5(row, usedforsecurity=False).digest() for row in prints])
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)  # Identical photos count once.
    points = np.concatenate([outline(prints[first[i : i + CHUNK]]) for i in range(0, len(first), CHUNK)])
    with threadpool_limits(1, "blas"):  # On products this small, its threads mostly wait for each other.
        pairs = near_pairs(points, NEIGHBOURS, ALIKE, trees=8, cell=512)
    same = [likeness(*prints[first[pairs[i : i + CHUNK].T]]) >= SAME for i in range(0, len(pairs), CHUNK)]
    return components(len(first), pairs[np.concatenate(same)] if same else pairs)[inverse]
