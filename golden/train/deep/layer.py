"""One layer under training: products, pooling, batch normalisation, the activation and the mean.

Pooling comes first, as it commutes with a positive gain and a rising activation, and leaves less
to normalise. A batch is values x samples, and ``at_y`` is the loss's slope with respect to ``y``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ni1000.golden.layers.dense import rectifier, sigmoid
from ni1000.golden.quantise import FloatLayer
from ni1000.golden.train.deep.patches import Backward, pooled_products
from ni1000.golden.train.front_end.fitting import CLIP_SIGMAS
from ni1000.golden.train.layers.network import WEIGHT_SIGMAS
from ni1000.golden.train.layers.product import square_scale
from ni1000.spec import formats
from ni1000.spec.formats import ACTIVATION_MIDDLE, SIGMOID_INPUT, Floats, largest_value
from ni1000.spec.layer_shape import LayerShape

# A normalised product of 1 is worth this much of the activation's argument, at first.
RECTIFIER_SPREAD = 3.0
SIGMOID_SPREAD = 1.5
LEAST_GAIN = 0.05
LEAST_VARIANCE = 1e-3  # added to a product's, which is 1 for independent inputs of the usual size

_ARGUMENTS = np.arange(SIGMOID_INPUT.min, SIGMOID_INPUT.max + 1)
_STEP = 1 << formats.RECTIFIER_SHIFT
CORNER = (formats.RECTIFIER_FLOOR - ACTIVATION_MIDDLE) * _STEP  # of the rectifier


class Neurons(NamedTuple):
    """A layer's parameters, or the slopes at them."""

    direction: Floats  # the weights before rounding, in standard deviations
    gain: Floats
    bias: Floats


class Moments(NamedTuple):
    """Of each neuron's pooled products."""

    mean: Floats
    variance: Floats


def _table(is_sigmoid: bool) -> Floats:
    """For each argument, the activation about its middle, and its slope."""
    values = (sigmoid if is_sigmoid else rectifier)(_ARGUMENTS)
    exact = expit(_ARGUMENTS / SIGMOID_INPUT.one)
    curved = exact * (1 - exact) * formats.SIGMOID_OUTPUT.one / SIGMOID_INPUT.one
    straight = (_ARGUMENTS >= CORNER) * (SIGMOID_INPUT.max > _ARGUMENTS) / _STEP
    slopes = curved if is_sigmoid else straight
    return np.array([values - ACTIVATION_MIDDLE, slopes], np.float32)


_TABLES = _table(False), _table(True)


@dataclass(frozen=True)
class Layer:
    """The forward pass rounds as the core does. The backward pass treats that as the identity."""

    shape: LayerShape
    bits: int
    distances: int

    def initialise(self, rng: np.random.Generator) -> Neurons:
        direction = rng.standard_normal((self.shape.neurons, self.shape.inputs), np.float32)
        ones = np.ones(len(direction), np.float32)
        self.constrain(neurons := Neurons(direction, ones, 0 * ones))
        return neurons

    @staticmethod
    def constrain(neurons: Neurons) -> None:
        """After each step: weights keep their norm and their range, and gains stay positive."""
        direction = neurons.direction
        direction *= np.sqrt(direction.shape[1] / np.vecdot(direction, direction))[:, None]
        direction.clip(-WEIGHT_SIGMAS, WEIGHT_SIGMAS, out=direction)
        np.maximum(neurons.gain, LEAST_GAIN, out=neurons.gain)

    def forward(
        self, neurons: Neurons, x: Floats, to_inputs: bool
    ) -> tuple[Floats, Moments, Callable[[Floats], tuple[Neurons, Floats]]]:
        """The activations about their middle, the batch's moments, and the backward pass."""
        shape, samples = self.shape, x.shape[1]
        centred, to_weights = self.products(x, self.weights(neurons.direction))
        mean, count = centred.mean(axis=1), centred.shape[1]
        centred -= mean[:, None]
        moments = Moments(mean, np.vecdot(centred, centred) / count)
        deviation, (gain, bias) = self._deviation(moments), self._line(neurons, moments)
        hidden, slopes = self.activate(centred * gain[:, None] + bias[:, None])
        hidden = hidden.reshape(shape.neurons, -1, samples)
        if shape.mean:
            hidden, passes = self.mean(hidden.sum(axis=1, keepdims=True) / 2**shape.mean_shift)

        def backward(at: Floats) -> tuple[Neurons, Floats]:
            at = at.reshape(-1, shape.neurons, samples).swapaxes(0, 1)
            if shape.mean:
                at = at * passes / 2**shape.mean_shift
            at_z = (slopes.reshape(shape.neurons, -1, samples) * at).reshape(shape.neurons, -1)
            total, along = at_z.sum(axis=1), np.vecdot(at_z, centred) / deviation
            at_z -= centred * (along / deviation / count)[:, None] + (total / count)[:, None]
            at_z *= (gain / self._dot_scale)[:, None]
            at_w, at_x = to_weights(at_z, to_inputs)
            at_neurons = at_w * self._weight_sigma, along * self._spread, total * self._spread
            return Neurons(*at_neurons), at_x

        return hidden.swapaxes(0, 1).reshape(-1, samples), moments, backward

    def realise(self, neurons: Neurons, moments: Moments) -> FloatLayer:
        """The layer that the parameters stand for, with the normalisation folded in."""
        gain, bias = (
            each.astype(float) / SIGMOID_INPUT.one for each in self._line(neurons, moments)
        )
        weights = self.weights(neurons.direction).astype(np.int8)
        return FloatLayer(self.shape, weights, gain, bias - gain * moments.mean)

    def weights(self, direction: Floats) -> Floats:
        return np.rint(direction * self._weight_sigma)

    def products(self, x: Floats, w: Floats) -> tuple[Floats, Backward]:
        return pooled_products(self.shape, x, w, self.bits, self.distances)

    def activate(self, z: Floats) -> tuple[Floats, Floats]:
        """The activation and its slope. ``z``, in steps of ``SIGMOID_INPUT``, is overwritten."""
        z += 0.5 - SIGMOID_INPUT.min
        rows = z.clip(0, len(_ARGUMENTS) - 1, out=z).astype(np.intp)
        values, slopes = _TABLES[self.shape.sigmoid]
        return values.take(rows, mode="wrap"), slopes.take(rows, mode="wrap")

    def mean(self, exact: Floats) -> tuple[Floats, Floats]:
        """The mean as the core narrows it, and its slope."""
        limited = exact.clip(formats.MEAN.min, formats.MEAN.max)
        return np.floor(limited), (limited == exact).astype(exact.dtype)

    def _line(self, neurons: Neurons, moments: Moments) -> tuple[Floats, Floats]:
        """The gain and the bias from a centred product to the activation's argument."""
        origin = 0 if self.shape.sigmoid else CORNER
        gain = neurons.gain * self._spread / self._deviation(moments)
        return gain, neurons.bias * self._spread + origin

    def _deviation(self, moments: Moments) -> Floats:
        input_sigma = largest_value(self.bits) / CLIP_SIGMAS
        usual = self.shape.inputs * (input_sigma * self._weight_sigma / self._dot_scale) ** 2
        return np.sqrt(moments.variance + LEAST_VARIANCE * usual)

    @property
    def _spread(self) -> float:
        return (SIGMOID_SPREAD if self.shape.sigmoid else RECTIFIER_SPREAD) * SIGMOID_INPUT.one

    @property
    def _weight_sigma(self) -> float:
        return largest_value(self.bits) / WEIGHT_SIGMAS

    @property
    def _dot_scale(self) -> float:
        return square_scale(self.shape.inputs, self.distances)
