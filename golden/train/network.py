"""The City Block MLP under training: Eq. 9 forwards, the dot product's derivative backwards."""

import numpy as np
from scipy.special import log_softmax, softmax

from ni1000.golden.float_mlp import FloatMlp, Floats, city_block_mlp
from ni1000.golden.train.scaling import CLIP_SIGMAS
from ni1000.spec.formats import Integers, largest_value
from ni1000.spec.image import Shape

# `direction` is a hidden unit's weight vector before it is scaled and rounded, and `length` the
# norm that the vector would have in a standard MLP on inputs of unit variance.
Parameters = dict[str, Floats]

SLOPE = 2 / np.pi  # of Eq. 7 against the dot product, for Gaussian vectors


def initialise(shape: Shape, rng: np.random.Generator) -> Parameters:
    return {
        "direction": rng.standard_normal((shape.neurons, shape.inputs)) / np.sqrt(shape.inputs),
        "length": np.ones(shape.neurons),
        "bias": np.zeros(shape.neurons),
        "output_weights": rng.standard_normal((shape.classes, shape.neurons))
        / np.sqrt(shape.neurons),
        "output_bias": np.zeros(shape.classes),
    }


def realise(parameters: Parameters, bits: int) -> FloatMlp:
    """The net that the parameters stand for, with its first-layer weights rounded to ``bits``."""
    direction, limit = parameters["direction"], largest_value(bits)
    inputs, sigma = direction.shape[1], limit / CLIP_SIGMAS
    scaled = direction * (sigma * np.sqrt(inputs) / _norms(direction))
    output_weights = parameters["output_weights"]
    return FloatMlp(
        weights=np.clip(np.rint(scaled), -limit, limit).astype(np.int8),
        gain=parameters["length"] * _unit_gain(inputs, sigma),
        bias=parameters["bias"].copy(),
        output_weights=output_weights.copy(),
        # The output layer learns on activations centred on zero, which conditions it better.
        output_bias=parameters["output_bias"] - 0.5 * output_weights.sum(axis=1),
    )


def gradients(parameters: Parameters, bits: int, x: Integers, targets: Floats) -> Parameters:
    """The slope of the batch's mean cross-entropy, passed straight through the rounding."""
    net = realise(parameters, bits)
    stages = city_block_mlp(net, x)
    hidden, sigma = stages["hidden"], largest_value(bits) / CLIP_SIGMAS
    at_sums = (softmax(stages["sums"], axis=1) - targets) / len(x)
    at_z = at_sums @ net.output_weights * hidden * (1 - hidden)
    # Section 4 of the paper: as if the forward pass had been a dot product.
    norms = _norms(parameters["direction"])
    unit = parameters["direction"] / norms
    at_unit = (at_z * parameters["length"]).T @ (x / sigma)
    at_unit -= unit * (at_unit * unit).sum(axis=1, keepdims=True)
    return {
        "direction": at_unit / norms,
        "length": (at_z * stages["squares"]).sum(axis=0) * _unit_gain(x.shape[1], sigma),
        "bias": at_z.sum(axis=0),
        "output_weights": at_sums.T @ (hidden - 0.5),
        "output_bias": at_sums.sum(axis=0),
    }


def cross_entropy(sums: Floats, truth: Integers) -> float:
    return float(-log_softmax(sums, axis=1)[np.arange(len(truth)), truth].mean())


def _norms(direction: Floats) -> Floats:
    return np.linalg.norm(direction, axis=1, keepdims=True)


def _unit_gain(inputs: int, sigma: float) -> float:
    """The gain at which Eq. 9 acts like a weight vector of norm 1 on inputs of variance 1."""
    return float(1 / (4 * inputs * SLOPE * sigma**2 * np.sqrt(inputs)))
