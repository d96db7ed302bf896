"""Eq. 7 as a layer under training: forwards, and backwards."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ni1000.golden.train.kernels import distance_slopes, distances
from ni1000.spec.formats import Floats

SLOPE = 2 / math.pi  # of Eq. 7 against the dot product, for Gaussian vectors

# From a loss's slope at the products, to its slope at the weights.
Backward = Callable[[Floats], Floats]
# From inputs and weights, to something like their dot products: samples x neurons.
Product = Callable[[Floats, Floats], tuple[Floats, Backward]]


@dataclass(frozen=True)
class CityBlockProduct:
    """Eq. 7 over ``SLOPE``.

    Backwards it is ``exact`` parts its own derivative, with the corner of ``|v|`` spread over
    ``+-corner``, and the rest the dot product's, as in section 4 of the paper.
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


def square_scale(inputs: int) -> float:
    """What brings ``plus**2 - minus**2`` to the scale of the dot product."""
    return 1 / (4 * inputs * SLOPE)
