"""A layer's products with the patches of a batch, pooled, and the dot product's backward pass.

Here a batch is values x samples. With the samples last, every inner loop is long and contiguous,
whatever the kernel's size, so it compiles to vector instructions.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.layers.convolution import taps
from ni1000.golden.train.jit import compiled
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.layer_shape import LayerShape

TAPS = 4  # the inputs that each pass over the running sums takes
BLOCK_INPUTS = 3200  # the patches of a block hold about this many values for each sample

# From the slopes at the pooled products, to those at the weights and, if asked for, at the inputs.
Backward = Callable[[Floats, bool], tuple[Floats, Floats]]


@lru_cache
def patch_blocks(shape: LayerShape) -> list[Integers]:
    """Where the patches' values are, in blocks of inputs x places in a pool x pools.

    The input's values are counted from 1. Place 0 holds a zero, for the padding, and for the extra
    inputs that make their number a multiple of ``TAPS``.
    """
    places = np.concatenate(list(taps(shape, np.arange(1, shape.source.size + 1)[None])))
    pooled, (tall, wide) = shape.pooled, shape.pool
    places = places.reshape(-1, pooled.height, tall, pooled.width, wide).transpose(0, 2, 4, 1, 3)
    places = places.reshape(shape.inputs, tall * wide, pooled.positions)
    places = np.pad(places, ((0, -shape.inputs % TAPS), (0, 0), (0, 0)))
    step = max(1, BLOCK_INPUTS // places[:, :, 0].size)
    return [places[:, :, at : at + step].copy() for at in range(0, pooled.positions, step)]


def pooled_products(
    shape: LayerShape, x: Floats, w: Floats, bits: int, distances: int
) -> tuple[Floats, Backward]:
    """The largest product in each pool, as neurons x (pools x samples), and the backward pass."""
    blocks, samples = patch_blocks(shape), x.shape[1]
    x, w = np.pad(x, ((1, 0), (0, 0))), np.pad(w, ((0, 0), (0, -shape.inputs % TAPS)))
    integer = _integer_type(shape, bits)
    small_x, small_w = x.astype(integer), w.astype(integer)
    largest, winners = [], []
    for places in blocks:
        patches = _gather(small_x, places.ravel()).reshape(len(places), -1)
        found = products(patches, small_w, distances).reshape(len(w), places.shape[1], -1)
        best, where = _pool(found)
        largest.append(best)
        winners.append(where)

    def backward(at: Floats, to_inputs: bool) -> tuple[Floats, Floats]:
        at_w, at_x, start = np.zeros_like(w), np.zeros_like(x[: len(x) * to_inputs]), 0
        for places, where in zip(blocks, winners, strict=True):
            at_grid = _unpool(at, start, where, places.shape[1]).reshape(len(w), -1)
            at_w += (_gather(x, places.ravel()).reshape(len(places), -1) @ at_grid.T).T
            if to_inputs:
                _scatter((w.T @ at_grid).reshape(-1, samples), places.ravel(), at_x)
            start += where.shape[1]
        return at_w[:, : shape.inputs], at_x[1:]

    return np.hstack(largest), backward


def _integer_type(shape: LayerShape, bits: int) -> type[np.integer[Any]]:
    """The narrowest type that holds a patch's sum, as a SIMD register then takes most values."""
    return np.int16 if shape.inputs * largest_value(bits) < 1 << 15 else np.int32


@compiled
def products(patches: Integers, w: Integers, distances: int) -> Floats:
    """The integer model's ``product`` of each row of ``w`` with each column of ``patches``.

    ``|w - x|`` is ``2 * max(w, x) - w - x``, so the inner loop only sums maxima. The arrays' type
    must hold the sum of a patch.
    """
    integer, columns = patches.dtype.type, patches.shape[1]
    found = np.empty((len(w), columns), np.float32)
    total, norm = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    apart, together = np.empty(columns, patches.dtype), np.empty(columns, patches.dtype)
    for i in range(len(patches)):
        row = patches[i]
        for j in range(columns):
            total[j] += np.float32(row[j])
            norm[j] += abs(np.float32(row[j]))
    for neuron in range(len(w)):
        apart[:], together[:] = 0, 0
        for i in range(0, len(patches), TAPS):
            a, b, c, d = w[neuron, i], w[neuron, i + 1], w[neuron, i + 2], w[neuron, i + 3]
            e, f, g, h = integer(-a), integer(-b), integer(-c), integer(-d)
            first, second, third, fourth = (
                patches[i],
                patches[i + 1],
                patches[i + 2],
                patches[i + 3],
            )
            for j in range(columns):
                p, q, r, s = first[j], second[j], third[j], fourth[j]
                apart[j] += max(a, p) + max(b, q) + max(c, r) + max(d, s)
                together[j] += max(e, p) + max(f, q) + max(g, r) + max(h, s)
        own, own_norm = np.float32(w[neuron].sum()), np.float32(np.abs(w[neuron]).sum())
        two, out = np.float32(2), found[neuron]
        for j in range(columns):
            out[j] = two * np.float32(apart[j]) - total[j] - own
        if distances == 2:
            for j in range(columns):
                minus, plus = out[j], two * np.float32(together[j]) - total[j] + own
                out[j] = (plus - minus) * (plus + minus)
        else:
            for j in range(columns):
                minus = out[j]
                out[j] = own_norm * own_norm + (norm[j] - minus) * (norm[j] + minus)
    return found


@compiled
def _pool(grid: Floats) -> tuple[Floats, NDArray[Any]]:
    """The maximum along the middle axis, and where it first is."""
    best = np.empty((len(grid), grid.shape[2]), grid.dtype)
    winners = np.zeros(best.shape, np.int32)
    for neuron in range(len(grid)):
        most, where = best[neuron], winners[neuron]
        for j in range(len(most)):
            most[j] = grid[neuron, 0, j]
        for place in range(1, grid.shape[1]):
            row = grid[neuron, place]
            for j in range(len(row)):
                where[j] = max(where[j], np.int32(place if row[j] > most[j] else 0))
                most[j] = max(most[j], row[j])
    return best, winners


@compiled
def _unpool(at: Floats, start: int, winners: Integers, places: int) -> Floats:
    """Give each pool's slope, from column ``start`` of ``at`` on, to its winner."""
    grid, zero = np.empty((len(at), places, winners.shape[1]), at.dtype), at.dtype.type(0)
    for neuron in range(len(at)):
        slopes, where = at[neuron, start:], winners[neuron]
        for place in range(places):
            row = grid[neuron, place]
            for j in range(len(row)):
                slope = slopes[j]
                row[j] = slope if where[j] == np.int32(place) else zero
    return grid


@compiled
def _gather(x: NDArray[Any], places: Integers) -> NDArray[Any]:
    """``x[places]``. Numba aligns its arrays for vector instructions, and NumPy does not."""
    rows = np.empty((len(places), x.shape[1]), x.dtype)
    for i in range(len(places)):
        place = places[i]
        for j in range(x.shape[1]):
            rows[i, j] = x[place, j]
    return rows


@compiled
def _scatter(rows: Floats, places: Integers, total: Floats) -> None:
    for i in range(len(rows)):
        row, into = rows[i], total[places[i]]
        for j in range(len(row)):
            into[j] += row[j]
