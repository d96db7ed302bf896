"""The City Block MLP (Eq. 9) in integers: a dense layer, and the output layer on top of it.

The hardware must equal this, bit for bit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.float_mlp import city_block_mlp
from ni1000.golden.layers.dense import apply_gain, product, sigmoid
from ni1000.golden.layers.distance import norms, pair
from ni1000.golden.quantise import dequantise, sum_unit
from ni1000.golden.rounding import narrow
from ni1000.golden.stages import Stages
from ni1000.spec import formats
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.packets import Verdict


def decide(sums: Integers, threshold: int) -> Stages:
    """The best class (the lower in a tie), its margin over the second best, and the verdict."""
    ordered = np.sort(sums, axis=1)
    margin = ordered[:, -1] - ordered[:, -2]
    verdict = np.where(margin < threshold, Verdict.UNCERTAIN, Verdict.IDENTIFIED)
    return {"class": sums.argmax(axis=1), "margin": margin, "verdict": verdict}


def take(hidden: Integers, bits: int) -> Integers:
    """The output layer has multipliers, so it takes activations whole."""
    return hidden


def float_take(layer: LayerShape, hidden: Floats, bits: int) -> Floats:
    return hidden


def stages(image: MlpImage, x: Integers) -> Stages:
    """Everything that the core can report about each row of ``x``."""
    if image.layers:
        none = np.zeros((len(x), 0), np.int64)
        return dict.fromkeys(("minus", "plus", "hidden"), none) | output_stages(image, x)
    image.shape.check_inputs(x)
    minus, plus = pair(x, image.weights.astype(np.int64), image.distances)
    squares = product(minus, plus, norms(x), image.distances)
    return {"minus": minus, "plus": plus} | upper_stages(image, squares)


def upper_stages(image: MlpImage, squares: Integers) -> Stages:
    """The stages that follow from the hidden units' products."""
    hidden = sigmoid(apply_gain(squares, image.gain, image.shift, image.bias))
    return {"hidden": hidden} | output_stages(image, hidden)


def output_stages(image: MlpImage, hidden: Integers) -> Stages:
    sums = image.output_bias.astype(np.int64) + hidden @ image.output_weights.astype(np.int64).T
    scores = sigmoid(narrow(sums, image.score_shift, formats.SIGMOID_INPUT))
    return {"sums": sums, "scores": scores} | decide(sums, image.threshold)


def float_stages(image: MlpImage, x: Floats) -> dict[str, NDArray[Any]]:
    """Eq. 9's stages, in the units of the integers."""
    if image.layers:
        sums = image.output_bias + x @ image.output_weights.T.astype(float)
        return {"sums": sums, "class": sums.argmax(axis=1)}
    found, one = city_block_mlp(dequantise(image), x), formats.SIGMOID_OUTPUT.one
    units = {"minus": 1, "plus": 1, "hidden": one, "sums": sum_unit(image), "scores": one}
    best = found["sums"].argmax(axis=1)
    return {name: found[name] * unit for name, unit in units.items()} | {"class": best}


def saturated(image: MlpImage, x: Integers, found: Stages) -> dict[str, NDArray[np.bool_]]:
    """For each sigmoid, a mask of the arguments that lie outside its table."""
    squares = product(found["minus"], found["plus"], norms(x), image.distances)
    table = formats.SIGMOID_INPUT
    arguments = {
        "hidden": apply_gain(squares, image.gain, image.shift, image.bias),
        "scores": found["sums"] >> image.score_shift,
    }
    return {name: (z < table.min) | (z > table.max) for name, z in arguments.items()}
