"""Layers under an output layer, in training: their parameters, their sums and the gradients."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.quantise import FloatLayer, output_layer
from ni1000.golden.train.deep.layer import Layer, Moments, Neurons
from ni1000.golden.train.layers.network import Parameters
from ni1000.spec.formats import SIGMOID_OUTPUT, Floats, Integers, largest_value
from ni1000.spec.shape import Shape

FEATURE_UNIT = 48  # the output layer's weights are for activations in this unit
DROPOUT = 0.1  # the share of the output layer's inputs that each sample in training goes without


@dataclass(frozen=True)
class Stack:
    """The forward and backward passes. The caller keeps the parameters."""

    layers: tuple[Layer, ...]
    classes: int

    @classmethod
    def of(cls, shape: Shape) -> "Stack":
        layers = (Layer(each, shape.bits, shape.distances) for each in shape.layers)
        return cls(tuple(layers), shape.classes)

    def initialise(self, rng: np.random.Generator) -> Parameters:
        features = self.layers[-1].shape.output.size
        weights = rng.standard_normal((self.classes, features), np.float32) / math.sqrt(features)
        parameters = {"output_weights": weights, "output_bias": np.zeros(self.classes, np.float32)}
        for number, layer in enumerate(self.layers):
            parameters |= named(layer.initialise(rng), number)
        return parameters

    def constrain(self, parameters: Parameters) -> None:
        for number, layer in enumerate(self.layers):
            layer.constrain(_neurons(parameters, number))

    def forward(
        self, parameters: Parameters, x: Integers, rng: np.random.Generator | None = None
    ) -> tuple[Floats, list[Moments], Callable[[Floats], Parameters]]:
        """A batch's sums, each layer's moments, and the backward pass. ``rng`` is for dropout."""
        weights = parameters["output_weights"]
        values: Floats = np.ascontiguousarray(x.T, weights.dtype)
        moments, passes = [], []
        step = SIGMOID_OUTPUT.one >> self.layers[0].bits
        for number, layer in enumerate(self.layers):
            values = self.to_lanes(values / step) if number else values
            values, own, to_layer = layer.forward(_neurons(parameters, number), values, number > 0)
            moments.append(own)
            passes.append(to_layer)
        kept = np.full(values.shape, 1 / FEATURE_UNIT, weights.dtype)
        if rng is not None:
            kept *= (rng.random(values.shape, np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
        features = values * kept

        def backward(at_sums: Floats) -> Parameters:
            slopes = {"output_weights": (features @ at_sums).T, "output_bias": at_sums.sum(axis=0)}
            at: Floats = (at_sums @ weights).T * kept
            for number, to_layer in reversed(list(enumerate(passes))):
                at_neurons, at = to_layer(at)
                slopes |= named(at_neurons, number)
                at /= step
            return slopes

        return (weights @ features).T + parameters["output_bias"], moments, backward

    def to_lanes(self, exact: Floats) -> Floats:
        return np.maximum(
            np.floor(exact, out=exact), -largest_value(self.layers[0].bits), out=exact
        )

    def realise(
        self, parameters: Parameters, batches: Iterable[Integers]
    ) -> tuple[list[FloatLayer], FloatMlp]:
        """The layers, normalised for these batches, and the output layer over them."""
        found = [self.forward(parameters, batch)[1] for batch in batches]
        layers = []
        for number, layer in enumerate(self.layers):
            means, variances = np.array([each[number] for each in found], float).swapaxes(0, 1)
            moments = Moments(means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0))
            layers.append(layer.realise(_neurons(parameters, number), moments))
        weights = parameters["output_weights"].astype(float) / FEATURE_UNIT
        return layers, output_layer(weights, parameters["output_bias"], self.layers[0].distances)


def named(neurons: Neurons, number: int) -> Parameters:
    return {f"{name} {number}": values for name, values in neurons._asdict().items()}


def _neurons(parameters: Parameters, number: int) -> Neurons:
    return Neurons(*(parameters[f"{name} {number}"] for name in Neurons._fields))
