"""Max pooling and the global mean, on activations of samples x rows x columns x neurons."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.rounding import narrow
from ni1000.spec import formats
from ni1000.spec.formats import Integers
from ni1000.spec.layer_shape import LayerShape


def by_pool(shape: LayerShape, values: NDArray[Any]) -> NDArray[Any]:
    """A view of samples x rows of pools x columns of pools x rows x columns x neurons."""
    pooled, (tall, wide) = shape.pooled, shape.pool
    sizes = len(values), pooled.height, tall, pooled.width, wide, shape.neurons
    return values.reshape(sizes).swapaxes(2, 3)


def in_rows(shape: LayerShape, values: NDArray[Any]) -> NDArray[Any]:
    """The inverse of ``by_pool``, for each sample's values in that order."""
    pooled, grid = shape.pooled, shape.grid
    pools = values.reshape(len(values), pooled.height, pooled.width, *shape.pool, shape.neurons)
    return pools.swapaxes(2, 3).reshape(len(values), grid.height, grid.width, shape.neurons)


def max_pool(shape: LayerShape, hidden: NDArray[Any]) -> NDArray[Any]:
    return by_pool(shape, hidden).max(axis=(3, 4))


def global_mean(shape: LayerShape, hidden: Integers) -> Integers:
    """Each neuron's sum about the middle of the range, over ``2**mean_shift``. It saturates."""
    total = (hidden.astype(np.int64) - formats.ACTIVATION_MIDDLE).sum(axis=(1, 2), keepdims=True)
    return narrow(total, shape.mean_shift, formats.MEAN) + formats.ACTIVATION_MIDDLE
