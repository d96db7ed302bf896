"""City block distances (Eq. 1)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Differences are formed a block at a time, so that they stay in the processor's cache.
BLOCK_ELEMENTS = 1 << 18


def city_block(x: NDArray[Any], w: NDArray[Any]) -> NDArray[Any]:
    """``sum(|w - x|)`` for each row of ``x`` and each row of ``w``: samples x neurons.

    Exact for integers of up to 8 bits. Anything else is computed in double precision.
    """
    integer = x.dtype.kind in "iu" and w.dtype.kind in "iu"
    element, total = (np.int16, np.int32) if integer else (np.float64, np.float64)
    w = w.astype(element)
    distances = np.empty((len(x), len(w)), np.int64 if integer else np.float64)
    step = max(1, BLOCK_ELEMENTS // max(w.size, 1))
    for start in range(0, len(x), step):
        difference = w - x[start : start + step, None, :].astype(element)
        distances[start : start + step] = np.abs(difference, out=difference).sum(2, dtype=total)
    return distances


def nearest_distance(x: NDArray[Any], w: NDArray[Any]) -> NDArray[Any]:
    """The least of each row of ``city_block``, without the memory for all of them."""
    blocks = np.array_split(x, 1 + len(x) * len(w) // BLOCK_ELEMENTS)
    return np.concatenate([city_block(block, w).min(axis=1) for block in blocks])


def minus_and_plus(x: NDArray[Any], w: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """``sum(|w - x|)`` and ``sum(|w + x|)``, the two distances of Eq. 7. ``w`` must be signed."""
    return city_block(x, w), city_block(x, -w)


def norms(vectors: NDArray[Any]) -> NDArray[Any]:
    """Each row's distance from zero, as a column."""
    return city_block(vectors, np.zeros((1, vectors.shape[1]), vectors.dtype))


def pair(x: NDArray[Any], w: NDArray[Any], distances: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ``minus`` and ``plus`` of a product. With one distance, ``plus`` is the neuron's norm."""
    if distances == 2:
        return minus_and_plus(x, w)
    return city_block(x, w), np.repeat(norms(w).T, len(x), axis=0)
