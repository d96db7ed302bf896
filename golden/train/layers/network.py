"""The City Block MLP under training: its parameters, its sums and their gradients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.train.front_end.fitting import CLIP_SIGMAS
from ni1000.golden.train.layers.product import (
    CityBlockProduct,
    OneDistanceProduct,
    Product,
    square_scale,
)
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.shape import Shape

# `direction` is a hidden unit's weight vector before it is scaled and rounded, and `length` the
# norm that the vector would have in a standard MLP on inputs of unit variance.
Parameters = dict[str, Floats]

WEIGHT_SIGMAS = 2.0  # the largest weight, in standard deviations
NOISE_SIGMAS = 0.25  # added to the inputs in training, against overfitting
EXACT_SHARE = 0.75  # the exact derivative's share of the backward pass; see CityBlockProduct
CORNER_SIGMAS = 1 / 3  # its corner, in standard deviations of an input
# In a wider net, the exact derivative doubles the time of a step and gains nothing.
MOST_EXACT_NEURONS = 128
SCORING_BLOCK = 1024


@dataclass(frozen=True)
class Network:
    """The forward and backward passes. The caller keeps the parameters.

    Inputs and weights are on the core's scale, and are integers if ``rounded``. In a backward pass,
    ``at_y`` is the slope of the loss with respect to ``y``.
    """

    shape: Shape
    product: Product
    rounded: bool = True
    noise: float = NOISE_SIGMAS
    pace: float = 1.0  # a factor on every learning rate
    weight_sigmas: float = WEIGHT_SIGMAS

    @property
    def sigma(self) -> float:
        """The standard deviation of an input."""
        return largest_value(self.shape.bits) / CLIP_SIGMAS

    def encode(self, front_end: FrontEnd, values: Floats) -> Integers | Floats:
        if self.rounded:
            return front_end.quantise(values, self.shape.bits)
        return front_end.scaled(values).astype(np.float32)

    def limit(self, values: Floats) -> Floats:
        """The nearest values that the core can hold. ``values`` may be overwritten."""
        if not self.rounded:
            return values
        largest = largest_value(self.shape.bits)
        return np.rint(values, out=values).clip(-largest, largest, out=values)

    def initialise(self, rng: np.random.Generator) -> Parameters:
        inputs, neurons, classes = self.shape.inputs, self.shape.neurons, self.shape.classes
        parameters = {
            "direction": rng.standard_normal((neurons, inputs)) / math.sqrt(inputs),
            "length": np.ones(neurons),
            "bias": np.zeros(neurons),
            "output_weights": rng.standard_normal((classes, neurons)) / math.sqrt(neurons),
            "output_bias": np.zeros(classes),
        }
        return {name: values.astype(np.float32) for name, values in parameters.items()}

    def sums(self, parameters: Parameters, x: Integers | Floats) -> Floats:
        """Each class's sum, before the last sigmoid."""
        real, starts = parameters["bias"].dtype, range(0, len(x), SCORING_BLOCK)
        blocks = (x[start : start + SCORING_BLOCK].astype(real) for start in starts)
        return np.concatenate([self.forward(parameters, block)[0] for block in blocks])

    def realise(self, parameters: Parameters) -> FloatMlp:
        """The net of Eq. 9 that the parameters stand for."""
        (weights, _), inputs = self.weights(parameters["direction"]), self.shape.inputs
        output_weights = parameters["output_weights"].astype(np.float64)
        unit_gain = square_scale(inputs, self.shape.distances) / (
            self.sigma * self.weight_norm(inputs)
        )
        return FloatMlp(
            weights=weights.astype(np.int8 if self.rounded else np.float64),
            gain=parameters["length"].astype(np.float64) * unit_gain,
            bias=parameters["bias"].astype(np.float64),
            output_weights=output_weights,
            output_bias=parameters["output_bias"] - 0.5 * output_weights.sum(axis=1),
            distances=self.shape.distances,
        )

    def weights(self, direction: Floats) -> tuple[Floats, Floats]:
        """The weights, which are the directions scaled to a fixed norm, and the scale factors."""
        norms = np.sqrt(np.vecdot(direction, direction))[:, None]
        factors = self.weight_norm(direction.shape[1]) / norms
        return self.limit(direction * factors), factors

    def layer(
        self, direction: Floats, length: Floats, x: Floats
    ) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """The products with ``x``, and the backward pass to ``direction`` and ``length``."""
        (weights, factors), norm = self.weights(direction), self.weight_norm(x.shape[1])
        (products, to_weights), scale = self.product(x, weights), 1 / (self.sigma * norm)

        def backward(at: Floats) -> tuple[Floats, Floats]:
            slopes = to_weights(at * (scale * length))
            # The norm is fixed, so remove the part of each slope that lies along its direction.
            slopes -= direction * (np.vecdot(slopes, direction)[:, None] * (factors / norm) ** 2)
            slopes *= factors
            return slopes, scale * np.einsum("ij,ij->j", at, products)

        return products * (scale * length), backward

    def output_layer(
        self, parameters: Parameters, hidden: Floats
    ) -> tuple[Floats, Callable[[Floats], tuple[Floats, Parameters]]]:
        """The sums without their bias, and the backward pass to ``hidden`` and the parameters."""
        weights = parameters["output_weights"]
        return hidden @ weights.T, lambda at: (at @ weights, {"output_weights": at.T @ hidden})

    def forward(
        self, parameters: Parameters, x: Floats
    ) -> tuple[Floats, Callable[[Floats], Parameters]]:
        """A batch's sums, and the backward pass, which treats rounding as the identity."""
        z, to_first = self.layer(parameters["direction"], parameters["length"], x)
        # The sigmoid less one half: centred activations condition the output layer better.
        hidden = 0.5 * np.tanh(0.5 * (z + parameters["bias"]))
        sums, to_hidden = self.output_layer(parameters, hidden)

        def backward(at_sums: Floats) -> Parameters:
            at_hidden, slopes = to_hidden(at_sums)
            at_z = at_hidden * (0.25 - hidden * hidden)
            slopes["direction"], slopes["length"] = to_first(at_z)
            return slopes | {"bias": at_z.sum(axis=0), "output_bias": at_sums.sum(axis=0)}

        return sums + parameters["output_bias"], backward

    def weight_norm(self, inputs: int) -> float:
        return largest_value(self.shape.bits) / self.weight_sigmas * math.sqrt(inputs)


def city_block_network(shape: Shape) -> Network:
    """The network that ``train`` uses."""
    exact = EXACT_SHARE if shape.neurons <= MOST_EXACT_NEURONS else 0.0
    corner = CORNER_SIGMAS * largest_value(shape.bits) / CLIP_SIGMAS
    product = CityBlockProduct if shape.distances == 2 else OneDistanceProduct
    return Network(shape, product(exact, corner))


def levelled(net: FloatMlp, sums: Floats) -> FloatMlp:
    """The net with a constant added to every sum, which leaves cross-entropy as it is.

    For a sample with typical ``sums``, only the best class then scores over one half.
    """
    level = np.median(np.sort(sums, axis=1)[:, -2:].mean(axis=1))
    return replace(net, output_bias=net.output_bias - level)
