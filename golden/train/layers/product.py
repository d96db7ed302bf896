"""The forward and backward passes of Eq. 7, the City Block product."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ni1000.golden.train.jit import compiled
from ni1000.spec.formats import Floats

SLOPE = 2 / math.pi  # of Eq. 7 against the dot product, for Gaussian vectors

# Takes the loss's slopes with respect to the products, and gives those with respect to the weights.
Backward = Callable[[Floats], Floats]
# Takes inputs and weights. Gives about their dot products (samples x neurons), and a backward pass.
Product = Callable[[Floats, Floats], tuple[Floats, Backward]]


@dataclass(frozen=True)
class CityBlockProduct:
    """Eq. 7 divided by ``SLOPE``, so that it is on the scale of the dot product.

    The backward pass is a blend. A share ``exact`` is Eq. 7's own derivative, with the corner of
    ``|v|`` smoothed over ``+-corner``. The rest is the dot product's, as in section 4 of the paper.
    """

    exact: float
    corner: float

    def __call__(self, x: Floats, w: Floats) -> tuple[Floats, Backward]:
        (minus, plus), scale = distances(x, w), square_scale(x.shape[1])

        def backward(at: Floats) -> Floats:
            slopes = ((1 - self.exact) * at).T @ x
            if self.exact:
                at = 2 * scale * self.exact * at
                slopes += distance_slopes(x, w, -at * minus, at * plus, self.corner)
            return slopes

        return scale * (plus - minus) * (plus + minus), backward


@dataclass(frozen=True)
class OneDistanceProduct(CityBlockProduct):
    """Footnote 5's ``|w|**2 + |x|**2 - |w - x|**2``, on the same scale and with the same blend."""

    def __call__(self, x: Floats, w: Floats) -> tuple[Floats, Backward]:
        minus, scale = distances(x, w)[0], square_scale(x.shape[1], 1)
        own, length = np.abs(w).sum(axis=1), np.abs(x).sum(axis=1, keepdims=True)

        def backward(at: Floats) -> Floats:
            slopes = ((1 - self.exact) * at).T @ x
            if self.exact:
                at = 2 * scale * self.exact * at
                slopes += distance_slopes(x, w, -at * minus, 0 * at, self.corner)
                slopes += (at.sum(axis=0) * own)[:, None] * np.clip(w / self.corner, -1, 1)
            return slopes

        return scale * (own**2 + (length - minus) * (length + minus)), backward


def square_scale(inputs: int, distances: int = 2) -> float:
    """The factor that brings the integer model's ``product`` to the scale of the dot product."""
    return 1 / (2 * distances * inputs * SLOPE)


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
