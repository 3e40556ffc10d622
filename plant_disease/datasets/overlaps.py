"""Find crops of a photo. A model's features propose pairs; a pair counts if its pixels agree once lined up."""

from functools import cache

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from plant_disease.datasets.neighbours import near_pairs
from plant_disease.diagnosis.head import unit
from plant_disease.parallel import ordered_map
from plant_disease.progress import track

SIDE = 160
POINTS = 160
DIRECTIONS = 256  # Features are projected to this many, which keeps their neighbours.
NEIGHBOURS = 8
AGREEING = 6  # Key points that one stretch, turn and shift must line up.
SHARED = 0.5  # Of the smaller photo, the part that must lie inside the other.
SAME = 0.7  # Correlation of fine detail there.
SKETCH = np.dtype([("grey", "u1", (SIDE, SIDE)), ("places", "f4", (POINTS, 2)), ("looks", "u1", (POINTS, 128))])
# What mirroring does to a SIFT descriptor: its 4 x 4 cells swap sides, and its 8 directions run the other way.
MIRROR = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@cache
def directions(features: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((features, DIRECTIONS), np.float32)


def gist(features: np.ndarray) -> np.ndarray:
    """An einsum, since `@` would wake BLAS threads that spin against the model's."""
    return np.asarray(np.einsum("d,dk->k", unit(features[None])[0], directions(len(features))))


def sketch(rgb: np.ndarray) -> np.ndarray:
    """A grey thumbnail and its key points, padded with zeros."""
    found = np.zeros((), SKETCH)
    found["grey"] = grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    points, looks = cv2.SIFT.create(POINTS, contrastThreshold=0.01).detectAndCompute(grey, None)
    if points := points[:POINTS]:
        found["places"][: len(points)] = [point.pt for point in points]
        found["looks"][: len(points)] = looks[:POINTS]
    return found


def alignment(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The affine map from one sketch to the other, mirrored or not, if enough key points agree on one."""
    mine, theirs = (unit(np.sqrt(one["looks"], dtype=np.float32)) for one in (first, second))
    most, best = AGREEING - 1, None
    for way in (theirs, theirs[:, MIRROR]):
        cosines = mine @ way.T
        own, other = np.arange(POINTS), cosines.argmax(1)
        nearest = cosines[own, other]
        mutual = cosines.max(0)[other] == nearest
        cosines[own, other] = 0
        clear = mutual & (1 - nearest < 0.64 * (1 - cosines.max(1)))  # Lowe's ratio test, at 0.8.
        if clear.sum() > most:
            matrix, agree = cv2.estimateAffine2D(first["places"][clear], second["places"][other[clear]], maxIters=200)
            if matrix is not None and agree.sum() > most:
                most, best = agree.sum(), matrix
    return best


def overlap(first: np.ndarray, second: np.ndarray) -> bool:
    if (matrix := alignment(first, second)) is None:
        return False
    if abs(np.linalg.det(matrix[:, :2])) > 1:  # Lay the crop on the whole, which has the coarser detail.
        first, second, matrix = second, first, cv2.invertAffineTransform(matrix)
    most, least = np.linalg.svd(matrix[:, :2], compute_uv=False)
    if least < max(0.2, most / 3):
        return False
    laid = cv2.warpAffine(first["grey"], matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones((SIDE, SIDE), np.uint8), matrix, (SIDE, SIDE)) > 0
    if inside.sum() < SHARED * most * least * SIDE**2:
        return False
    greys = (grey.astype(np.float32) for grey in (laid, second["grey"]))
    a, b = unit(np.array([(cv2.GaussianBlur(g, None, 1) - cv2.GaussianBlur(g, None, 3))[inside] for g in greys]))
    return bool(a @ b >= SAME)


def overlapping(gists: np.ndarray, sketches: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Pairs of row numbers. Of each set in `copies`, the first photo stands for all."""
    first = np.unique(copies, return_index=True)[1]
    points = unit(gists[first] - gists.mean(0))
    with threadpool_limits(1, "blas"):  # Its threads would spin against ours.
        pairs = first[near_pairs(points, NEIGHBOURS, -1, trees=16, cell=512)]
        checks = ordered_map(lambda pair: overlap(sketches[pair[0]], sketches[pair[1]]), pairs)
        return np.asarray(pairs[np.fromiter(track(checks, "Comparing", len(pairs)), bool)])
