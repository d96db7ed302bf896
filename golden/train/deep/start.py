"""A stack's first parameters, from an ordinary net of the same shape."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.linear_model import ridge_regression

from ni1000.golden.layers.convolution import float_patches
from ni1000.golden.layers.pooling import max_pool
from ni1000.golden.train.deep.layer import (
    CORNER,
    LEAST_GAIN,
    RECTIFIER_SPREAD,
    SIGMOID_SPREAD,
    Layer,
    Neurons,
)
from ni1000.golden.train.deep.stack import FEATURE_UNIT, Stack, named
from ni1000.golden.train.guidance import DotLayer, Start, tempering, usual_lead
from ni1000.golden.train.layers.network import Parameters
from ni1000.spec import formats
from ni1000.spec.formats import SIGMOID_INPUT, Floats, Integers
from ni1000.spec.layer_shape import LayerShape

PATCH_VALUES = 1 << 23
LEAST_ROWS = 16
RIDGE = 0.01  # as a share of an input's usual variance
TOP_SIGMAS = 2.5  # a rectifier saturates no sooner than this far above its mean argument
STIR = 0.01  # of the random start, so that no neuron's weights are all zero

_RANGE = (SIGMOID_INPUT.max - CORNER) / SIGMOID_INPUT.one / RECTIFIER_SPREAD
_RECTIFIER_STEPS = RECTIFIER_SPREAD * SIGMOID_INPUT.one / 2**formats.RECTIFIER_SHIFT
_FLOOR = formats.RECTIFIER_FLOOR - formats.ACTIVATION_MIDDLE


def started(stack: Stack, parameters: Parameters, start: Start, x: Integers) -> Parameters:
    """``parameters`` are a random start, and ``x`` the stack's inputs for the start's rows.

    Each neuron keeps its direction, and the place of its corner among its own products.
    """
    *hidden, head = start.layers
    largest = max(each.shape.grid.positions * each.shape.inputs for each in hidden)
    rows = slice(max(PATCH_VALUES // largest, LEAST_ROWS))
    each_z, found = arguments(start.layers, start.inputs[rows]), dict(parameters)
    # The ordinary net's activation is `unit * ours + origin`, with ours about its middle.
    unit: Floats = np.zeros(1)
    origin = unit
    for number, (layer, theirs) in enumerate(zip(stack.layers, hidden, strict=True)):
        z = next(each_z)
        if number:
            weights = theirs.weights * np.resize(unit, theirs.shape.inputs)
        else:  # the front end may compress and mix, so the first weights are fitted through it
            weights = _fitted(float_patches(layer.shape, x[rows]), z.reshape(-1, z.shape[2]))
        z = _pooled(theirs.shape, z)
        neurons, unit, origin = _neurons(layer, weights, z, parameters[f"direction {number}"])
        found |= named(neurons, number)
        if layer.shape.mean:
            unit = unit * 2**layer.shape.mean_shift / layer.shape.pooled.positions
    weights, bias, sums = head.weights, head.bias, next(each_z)[:, 0]
    if len(bias) == 1:  # the second of two classes
        weights, bias = np.vstack([-weights, weights]) / 2, np.append(-bias, bias) / 2
        sums = np.hstack([0 * sums, sums])
    factor = tempering(usual_lead(sums))
    unit, origin = (np.resize(each, weights.shape[1]) for each in (unit, origin))
    found["output_weights"][: len(bias)] = factor * FEATURE_UNIT * weights * unit
    found["output_bias"][: len(bias)] = factor * (bias + weights @ origin)
    return found


def arguments(layers: tuple[DotLayer, ...], values: Floats) -> Iterator[Floats]:
    """Each layer's arguments in the ordinary net: samples x positions x neurons, before a pool."""
    for shape, weights, bias in layers:
        z = float_patches(shape, values) @ weights.T + bias
        yield (z := z.reshape(len(values), -1, shape.neurons))
        hidden = _pooled(shape, expit(z) if shape.sigmoid else np.maximum(z, 0))
        values = hidden.mean(axis=1) if shape.mean else hidden.reshape(len(z), -1)


def _pooled(shape: LayerShape, z: Floats) -> Floats:
    return max_pool(shape, z).reshape(len(z), -1, shape.neurons)


def _fitted(patches: Floats, z: Floats) -> Floats:
    patches, z = patches - patches.mean(axis=0), z - z.mean(axis=0)
    penalty = RIDGE * len(patches) * max(patches.var(), 1)
    return ridge_regression(patches, z, penalty).reshape(z.shape[1], -1)


def _neurons(
    layer: Layer, weights: Floats, z: Floats, random: Floats
) -> tuple[Neurons, Floats, Floats]:
    """Neurons that imitate an ordinary layer whose arguments are ``z``, a unit and an origin.

    That layer's activation is about ``unit * ours + origin``.
    """
    mean, spread = z.mean(axis=(0, 1)), z.std(axis=(0, 1)) + 1e-12
    if layer.shape.sigmoid:
        gain, bias = spread / SIGMOID_SPREAD, mean / SIGMOID_SPREAD
        unit = np.full(len(mean), 1 / formats.SIGMOID_OUTPUT.one)
        origin = unit * formats.ACTIVATION_MIDDLE
    else:
        # A dead neuron comes back to life, and is then of no weight in the next layer.
        place = np.maximum(mean / spread, -TOP_SIGMAS)
        gain = (_RANGE / np.maximum(place + TOP_SIGMAS, _RANGE)).clip(LEAST_GAIN)
        bias = (gain * place).clip(max=_RANGE / 2)
        unit = spread / gain / _RECTIFIER_STEPS * (z.max(axis=(0, 1)) > 0)
        origin = np.maximum(mean - spread * bias / gain, 0) - _FLOOR * unit
    norms = np.sqrt(np.mean(weights**2, axis=1, keepdims=True))
    direction = weights / np.where(norms > 0, norms, 1) + STIR * random
    neurons = Neurons(*(np.ascontiguousarray(each, np.float32) for each in (direction, gain, bias)))
    layer.constrain(neurons)
    return neurons, unit, origin
