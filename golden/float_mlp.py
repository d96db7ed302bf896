"""The standard MLP (Eq. 8) and the City Block MLP (Eq. 9), in floating point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.layers.dense import product
from ni1000.golden.layers.distance import norms, pair
from ni1000.spec.formats import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class FloatMlp:
    """The parameters that Eq. 8 and Eq. 9 share."""

    weights: NDArray[Any]  # beta_ij: neurons x inputs
    bias: Floats  # beta_0j
    output_weights: Floats  # alpha_jk: classes x neurons
    output_bias: Floats  # alpha_0k
    gain: Floats | None = None  # each hidden unit's own factor in place of Eq. 9's 1/4n
    distances: int = 2  # 1 for footnote 5's identity, whose factor is 1/2n


def sigmoid(z: Floats) -> Floats:
    """``1 / (1 + exp(-z))``, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * z)


def standard_mlp(net: FloatMlp, x: NDArray[Any]) -> dict[str, Floats]:
    """Eq. 8, stage by stage."""
    return _upper_layers(net, net.bias + x.astype(np.float64) @ net.weights.T)


def city_block_mlp(net: FloatMlp, x: NDArray[Any]) -> dict[str, Floats]:
    """Eq. 9, stage by stage."""
    minus, plus = pair(x, net.weights, net.distances)
    squares = product(minus.astype(float), plus.astype(float), norms(x), net.distances)
    stages = {"minus": minus, "plus": plus, "squares": squares}
    return stages | _upper_layers(net, net.bias + gains(net) * squares)


def average(members: Sequence[FloatMlp]) -> FloatMlp:
    """One wide City Block MLP whose sums are the mean of its members' sums."""
    return FloatMlp(
        weights=np.concatenate([member.weights for member in members]),
        gain=np.concatenate([gains(member) for member in members]),
        bias=np.concatenate([member.bias for member in members]),
        output_weights=np.hstack([member.output_weights for member in members]) / len(members),
        output_bias=np.mean([member.output_bias for member in members], axis=0),
        distances=members[0].distances,
    )


def gains(net: FloatMlp) -> Floats:
    neurons, inputs = net.weights.shape
    return np.full(neurons, 1 / (2 * net.distances * inputs)) if net.gain is None else net.gain


def _upper_layers(net: FloatMlp, z: Floats) -> dict[str, Floats]:
    hidden = sigmoid(z)
    sums = net.output_bias + hidden @ net.output_weights.T
    return {"z": z, "hidden": hidden, "sums": sums, "scores": sigmoid(sums)}
