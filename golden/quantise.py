"""From a City Block net in floating point to the integers that the core holds, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ni1000.golden.float_mlp import FloatMlp, gains
from ni1000.spec import formats
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import Floats, Format, Integers
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.layer_shape import LayerShape

# With a shift of 0, one step of GAIN is worth 2**_GAIN_STEP, and one of OUTPUT_WEIGHT
# 2**_OUTPUT_STEP. Each further shift halves the step.
_GAIN_STEP = formats.PRESHIFT - formats.GAIN.fraction - formats.BIAS.fraction
_OUTPUT_STEP = formats.SIGMOID_OUTPUT.fraction - formats.SIGMOID_INPUT.fraction


@dataclass(frozen=True, eq=False)
class FloatLayer:
    """A layer whose activation's argument is ``gain * product + bias``, a real from -8 to 8."""

    shape: LayerShape
    weights: Integers  # as in LayerImage
    gain: Floats
    bias: Floats


def quantise_layer(layer: FloatLayer) -> LayerImage:
    records = quantise_records(layer.gain, layer.bias)
    return LayerImage(shape=layer.shape, weights=layer.weights.astype(np.int8), **records)


def quantise(net: FloatMlp, bits: int, layers: Sequence[FloatLayer] = ()) -> MlpImage:
    """Round a net whose weights on the fabric are integers already. Its threshold is 0.

    After ``layers``, ``net`` has no hidden units, and takes their activations as reals from 0 to 1.
    """
    output_weights, output_bias, score_shift = quantise_output(net)
    return MlpImage(
        bits=bits,
        weights=net.weights.astype(np.int8),
        layers=tuple(map(quantise_layer, layers)),
        **quantise_records(gains(net), net.bias),
        output_weights=output_weights,
        output_bias=output_bias,
        score_shift=score_shift,
        threshold=0,
        distances=net.distances,
        front_end=None,
    )


def output_layer(weights: Floats, bias: Floats, distances: int) -> FloatMlp:
    """The net to put after layers, from weights on each activation's steps from its middle."""
    return FloatMlp(
        weights=np.zeros((0, weights.shape[1])),
        bias=np.zeros(0),
        output_weights=weights * formats.SIGMOID_OUTPUT.one,
        output_bias=bias - formats.ACTIVATION_MIDDLE * weights.sum(axis=1),
        distances=distances,
    )


def quantise_output(net: FloatMlp) -> tuple[Integers, Integers, int]:
    """The output layer's weights, its biases and its ``score_shift``."""
    weights = net.output_weights / 2.0**_OUTPUT_STEP
    bias = net.output_bias * formats.SIGMOID_INPUT.one
    shift = min(
        _headroom(np.abs(weights).max(), formats.OUTPUT_WEIGHT, formats.SCORE_SHIFT).item(),
        _headroom(np.abs(bias).max(), formats.OUTPUT_BIAS, formats.SCORE_SHIFT).item(),
    )
    rounded = _round(weights * 2.0**shift, formats.OUTPUT_WEIGHT)
    if not len(net.weights):
        # Rectified activations stay near the middle, where the rounding would add up to an offset.
        bias = bias + formats.ACTIVATION_MIDDLE * (weights - rounded / 2.0**shift).sum(axis=1)
    return rounded, _round(bias * 2.0**shift, formats.OUTPUT_BIAS), shift


def dequantise(image: MlpImage) -> FloatMlp:
    """The real numbers that an image's integers stand for."""
    return FloatMlp(
        weights=image.weights.astype(np.int64),
        gain=image.gain * 2.0 ** (_GAIN_STEP - image.shift.astype(np.int64)),
        bias=image.bias / formats.BIAS.one,
        output_weights=image.output_weights * 2.0 ** (_OUTPUT_STEP - image.score_shift),
        output_bias=image.output_bias / sum_unit(image),
        distances=image.distances,
    )


def sum_unit(image: MlpImage) -> int:
    """The integer that stands for 1.0 in a class's sum or in a margin."""
    return formats.SIGMOID_INPUT.one << image.score_shift


def quantise_records(gain: Floats, bias: Floats) -> dict[str, Integers]:
    """Each neuron's ``gain``, ``shift`` and ``bias``."""
    gain = gain / 2.0**_GAIN_STEP
    shift = _headroom(np.abs(gain), formats.GAIN, formats.SHIFT)
    return {
        "gain": _round(gain * 2.0**shift, formats.GAIN),
        "shift": shift,
        # Half a step makes up for the product being rounded down.
        "bias": _round(bias * formats.BIAS.one + 0.5, formats.BIAS),
    }


def _headroom(magnitude: Floats, into: Format, shift: Format) -> Integers:
    """The largest left shift that keeps ``magnitude`` within the format ``into``."""
    with np.errstate(divide="ignore"):
        return _round(np.floor(np.log2(into.max / magnitude)), shift)


def _round(values: Floats, into: Format) -> Integers:
    return np.clip(np.rint(values), into.min, into.max).astype(np.int64)
