"""A model's layers with no rounding, in the units of the integers. The report compares the two.

Each right shift of the integer model rounds down, and training allows for what that loses on
average. So the same loss is taken off here: without it, this would be another net.
"""

import numpy as np
from numpy.typing import NDArray

from ni1000.golden import float_mlp
from ni1000.golden.layers import dense
from ni1000.golden.layers.convolution import float_patches
from ni1000.golden.layers.distance import norms, pair
from ni1000.golden.layers.pooling import max_pool
from ni1000.golden.stages import Stages
from ni1000.spec import formats
from ni1000.spec.answer_layout import layer_stage
from ni1000.spec.formats import ACTIVATION_MIDDLE, SIGMOID_INPUT, SIGMOID_OUTPUT, Floats
from ni1000.spec.image import Image
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.layer_shape import LayerShape


def _shifted(values: Floats, shift: int) -> Floats:
    """``values >> shift``, on average."""
    return (values + 0.5) / 2**shift - 0.5


def layer_stages(layer: LayerImage, x: Floats, distances: int) -> dict[str, Floats]:
    """``minus``, ``plus`` and ``hidden``, each samples x rows x columns x neurons."""
    shape, grid = layer.shape, layer.shape.grid
    patches = float_patches(shape, x)
    minus, plus = pair(patches, layer.weights.astype(float), distances)
    squares = dense.product(minus, plus, norms(patches), distances)
    narrowed = squares * 2.0 ** (formats.PRESHIFT - layer.shift.astype(int))
    z = layer.bias + _shifted(layer.gain * narrowed, formats.GAIN.fraction)
    if shape.sigmoid:
        hidden = SIGMOID_OUTPUT.one * float_mlp.sigmoid(z / SIGMOID_INPUT.one)
    else:
        line = _shifted(z, formats.RECTIFIER_SHIFT) + ACTIVATION_MIDDLE
        hidden = np.maximum(line, formats.RECTIFIER_FLOOR)
    found = {"minus": minus, "plus": plus, "hidden": np.minimum(hidden, SIGMOID_OUTPUT.max)}
    sizes = len(x), grid.height, grid.width, shape.neurons
    return {name: values.reshape(sizes) for name, values in found.items()}


def layer_output(shape: LayerShape, hidden: Floats) -> Floats:
    """A layer's activations after its pool and its mean: samples x values."""
    output = max_pool(shape, hidden)
    if shape.mean:
        mean = _shifted((output - ACTIVATION_MIDDLE).sum(axis=(1, 2)), shape.mean_shift)
        output = mean.clip(formats.MEAN.min, formats.MEAN.max) + ACTIVATION_MIDDLE
    return output.reshape(len(output), shape.output.size)


def to_lanes(shape: LayerShape, output: Floats, bits: int) -> Floats:
    """A layer's output as the next one's inputs."""
    # Many of a rectifier's values are at its floor. That is one level, so it has no mean loss.
    least = 0 if shape.sigmoid or shape.mean else formats.RECTIFIER_FLOOR
    low, high = dense.to_lanes(np.array([least, SIGMOID_OUTPUT.max]), bits)
    return _shifted(output - ACTIVATION_MIDDLE, SIGMOID_OUTPUT.bits - bits).clip(low, high)


def stages(image: Image, x: Floats) -> tuple[dict[str, Floats], Floats]:
    """Every layer's stages, and the output of the last."""
    found, output = dict[str, Floats](), x
    for number, layer in enumerate(image.layers, start=1):
        own = layer_stages(layer, x, image.distances)
        found |= {layer_stage(number, name): values for name, values in own.items()}
        output = layer_output(layer.shape, own["hidden"])
        x = to_lanes(layer.shape, output, image.bits)
    return found, output


def saturated(image: Image, found: Stages) -> dict[str, NDArray[np.bool_]]:
    """For each layer, a mask of the activations whose integer argument is out of range.

    A rectifier is level below its floor by design, so only its top counts.
    """
    masks = {}
    for number, shape in enumerate(image.shape.layers, start=1):
        z = found[layer_stage(number, "z")]
        is_low = shape.sigmoid & (z < SIGMOID_INPUT.min)
        masks[layer_stage(number, "hidden")] = is_low | (z > SIGMOID_INPUT.max)
    return masks
