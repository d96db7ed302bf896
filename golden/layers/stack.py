"""A model's layers, one after another, in integers. The hardware must equal this, bit for bit."""

import numpy as np

from ni1000.golden.layers.convolution import patch_distances
from ni1000.golden.layers.dense import apply_gain, product, rectifier, sigmoid, to_lanes
from ni1000.golden.layers.distance import norms
from ni1000.golden.layers.pooling import global_mean, max_pool
from ni1000.golden.lazy import Rows
from ni1000.golden.stages import Stages
from ni1000.spec.answer_layout import layer_stage
from ni1000.spec.formats import Integers
from ni1000.spec.image import Image
from ni1000.spec.layer_image import LayerImage

BLOCK_ACTIVATIONS = 1 << 19


def layer_stages(layer: LayerImage, x: Integers, bits: int, distances: int) -> Stages:
    """Each is samples x rows x columns x neurons. ``z`` is the activation's argument."""
    shape, w = layer.shape, layer.weights.astype(np.int64)
    others = -w if distances == 2 else np.zeros_like(w[:1])
    both = patch_distances(shape, x, np.concatenate([w, others]), bits)
    minus, plus = np.split(both, [len(w)], axis=-1)
    input_norms = plus
    if distances == 1:
        plus = np.broadcast_to(norms(w)[:, 0], minus.shape)
    squares = product(minus, plus, input_norms, distances)
    z = apply_gain(squares, layer.gain, layer.shift, layer.bias)
    hidden = sigmoid(z) if shape.sigmoid else rectifier(z)
    return {"minus": minus, "plus": plus, "z": z, "hidden": hidden}


def layer_output(layer: LayerImage, hidden: Integers) -> Integers:
    """A layer's activations after its pool and its mean: samples x values."""
    shape = layer.shape
    pooled = max_pool(shape, hidden)
    output = global_mean(shape, pooled) if shape.mean else pooled
    return output.reshape(len(output), shape.output.size)


def stages(image: Image, x: Integers) -> tuple[Stages, Integers]:
    """Every layer's stages, and the output of the last."""
    image.shape.check_inputs(x)
    found, output = Stages(), x
    for number, layer in enumerate(image.layers, start=1):
        own = layer_stages(layer, x, image.bits, image.distances)
        found |= {layer_stage(number, name): values for name, values in own.items()}
        output = layer_output(layer, own["hidden"])
        x = to_lanes(output, image.bits)
    return found, output


def activations(image: Image, x: Rows) -> Integers:
    """The output of the last layer alone, which takes little memory for any number of samples."""
    step = max(1, BLOCK_ACTIVATIONS // max(layer.grid.size for layer in image.shape.layers))
    blocks = (np.asarray(x[at : at + step]) for at in range(0, max(len(x), 1), step))
    return np.concatenate([stages(image, block)[1].astype(np.uint8) for block in blocks])
