"""The distances of a layer's neurons from every patch of its input."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.layer_shape import LayerShape


def taps(shape: LayerShape, x: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """For each value of a patch in turn, that value at every position: samples x rows x columns.

    ``x`` is samples x values. Outside it, every value is zero.
    """
    source, grid, (top, left) = shape.source, shape.grid, shape.padding
    (tall, wide), (down, across) = shape.kernel, shape.stride
    planes = x.reshape(len(x), source.height, source.width, source.channels).transpose(3, 0, 1, 2)
    below, right = (tall - 1) * shape.same, (wide - 1) * shape.same
    planes = np.pad(planes, ((0, 0), (0, 0), (top, below), (left, right)))
    for row, column, plane in product(range(tall), range(wide), planes):
        yield plane[:, row::down, column::across][:, : grid.height, : grid.width]


def float_patches(shape: LayerShape, x: NDArray[Any]) -> Floats:
    """A row for each patch of each sample in turn."""
    return np.stack([*taps(shape, x)], axis=-1, dtype=float).reshape(-1, shape.inputs)


def patch_distances(shape: LayerShape, x: Integers, w: Integers, bits: int) -> Integers:
    """``sum(|w - patch|)`` for each row of ``w``: samples x rows x columns x rows of ``w``.

    An input has few values, so ``|w - x|`` is looked up for all the neurons at once.
    """
    limit, grid = largest_value(bits), shape.grid
    total_type = np.min_scalar_type(2 * limit * shape.inputs)
    values = np.arange(-limit, limit + 1)[:, None]
    total = np.zeros((len(x), grid.height, grid.width, len(w)), total_type)
    for weights, tap in zip(w.T, taps(shape, x), strict=True):
        table = np.abs(weights - values).astype(total_type)
        total += table.take(tap.astype(np.intp) + limit, axis=0)
    return total.astype(np.int64)
