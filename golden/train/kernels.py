"""The inner loops of training, compiled by Numba. The integer model uses none of them."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from ni1000.spec.formats import Floats


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Sums may be reordered, which is what lets them use the vector units."""
    jit = functools.partial(numba.njit, function, fastmath=True, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # no folder is writable, as in a locked-down container
        return jit()


@compiled
def distances(x: Floats, w: Floats) -> tuple[Floats, Floats]:
    """``sum(|w - x|)`` and ``sum(|w + x|)``: samples x neurons.

    Single precision is exact for the core's integers, as no distance reaches 2**24.
    """
    minus, plus = np.empty((len(x), len(w)), x.dtype), np.empty((len(x), len(w)), x.dtype)
    for sample in range(len(x)):
        for neuron in range(len(w)):
            apart = together = x.dtype.type(0)
            for i in range(x.shape[1]):
                apart += abs(w[neuron, i] - x[sample, i])
                together += abs(w[neuron, i] + x[sample, i])
            minus[sample, neuron], plus[sample, neuron] = apart, together
    return minus, plus


@compiled
def distance_slopes(
    x: Floats, w: Floats, at_minus: Floats, at_plus: Floats, corner: float
) -> Floats:
    """A loss's slope at ``w``, from its slopes at the two distances.

    The slope of ``|v|`` is taken to run from -1 to 1 as ``v`` runs from ``-corner`` to ``corner``.
    """
    slopes, edge = np.zeros_like(w), x.dtype.type(corner)
    for neuron in range(len(w)):
        for sample in range(len(x)):
            apart, together = at_minus[sample, neuron] / edge, at_plus[sample, neuron] / edge
            for i in range(x.shape[1]):
                minus = min(max(w[neuron, i] - x[sample, i], -edge), edge)
                plus = min(max(w[neuron, i] + x[sample, i], -edge), edge)
                slopes[neuron, i] += apart * minus + together * plus
    return slopes


@compiled
def resample(images: Floats, maps: Floats) -> Floats:
    """Bilinear. An image's 2 x 3 map takes a new pixel's row and column to the old."""
    _, height, width = images.shape
    result = np.empty_like(images)
    for n, image in enumerate(images):
        for row in range(height):
            for column in range(width):
                # Past the border, the edge pixels repeat: the background need not be black.
                y = maps[n, 0, 0] * row + maps[n, 0, 1] * column + maps[n, 0, 2]
                x = maps[n, 1, 0] * row + maps[n, 1, 1] * column + maps[n, 1, 2]
                y, x = min(max(y, 0.0), height - 1.0), min(max(x, 0.0), width - 1.0)
                top, left = int(y), int(x)
                low, right = min(top + 1, height - 1), min(left + 1, width - 1)
                upper = image[top, left] + (x - left) * (image[top, right] - image[top, left])
                lower = image[low, left] + (x - left) * (image[low, right] - image[low, left])
                result[n, row, column] = upper + (y - top) * (lower - upper)
    return result
