"""Seeded models with layers, for tests."""

from dataclasses import replace

import numpy as np

from ni1000.golden.heads import learning, mlp
from ni1000.golden.layers import stack
from ni1000.golden.layers.dense import to_lanes
from ni1000.golden.layers.distance import city_block
from ni1000.spec import formats
from ni1000.spec.errors import InputError
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import Shape
from ni1000.spec.volume import Volume
from tests import models

PROBES = 12


def chain(source, *layers):
    """Layer shapes from a height, width and channels, and each layer's arguments.

    A layer with no `kernel` is dense.
    """
    source, shapes = Volume(*source), []
    for layer in layers:
        whole = {"kernel": (source.height, source.width)}
        shapes.append(LayerShape(source=source, **whole | layer))
        source = shapes[-1].output
    return tuple(shapes)


def net_shape(layers, kind=Kind.CITYBLOCK, *, bits=5, classes=3, neurons=5, distances=2):
    """`neurons` is the number of prototypes, if the kind has them."""
    neurons *= kind is not Kind.CITYBLOCK
    neighbours = kind.neighbour_limits(1)[1]
    return Shape(
        bits, layers[-1].output.size, neurons, classes, kind, neighbours, layers, distances
    )


# The net of docs/results.md, for 28 x 28 images.
DIGITS = chain(
    (28, 28, 1),
    dict(neurons=16, kernel=(5, 5), pool=(2, 2)),
    dict(neurons=32, kernel=(5, 5), pool=(2, 2)),
    dict(neurons=64),
)
# One of everything, and quick to run.
MIXED = chain(
    (7, 9, 2),
    dict(neurons=5, kernel=(3, 3), same=True, pool=(2, 2)),
    dict(neurons=6, kernel=(2, 1), stride=(1, 2), sigmoid=True, mean=True, mean_shift=1),
    dict(neurons=7),
)


def random_layer_shape(rng, source, most_neurons):
    def pick(high):
        return int(rng.choice([1, high, rng.integers(1, high + 1), min(2, high), min(3, high)]))

    sizes, same, mean = (source.height, source.width), rng.random() < 0.4, rng.random() < 0.2
    kernel = tuple(pick(size + same * min(size + 1, 2)) for size in sizes)
    stride = tuple(pick(size) if rng.random() < 0.4 else 1 for size in sizes)
    layer = LayerShape(
        source=source,
        neurons=pick(most_neurons) if rng.random() < 0.5 else int(rng.integers(most_neurons) + 1),
        kernel=kernel,
        stride=stride,
        same=bool(same),
        sigmoid=bool(rng.random() < 0.3),
    )
    if rng.random() < 0.5:
        layer = replace(layer, pool=(pick(layer.grid.height), pick(layer.grid.width)))
    if mean:
        shift = layer.pooled.positions.bit_length() + rng.choice([-2, -1, -1, 0, 20])
        layer = replace(layer, mean=True, mean_shift=int(np.clip(shift, 0, formats.MEAN_SHIFT.max)))
    return layer


def random_shape(rng, config, kind, side=9, most_work=1500, longest=0):
    """A model with layers that fits the core, and computes at most `most_work` activations.

    With `longest`, its sample is thin, and up to so long in one of its three sizes.
    """
    while True:
        height = int(rng.choice([1, rng.integers(1, side + 1)], p=[0.3, 0.7]))
        source = Volume(height, int(rng.integers(1, side + 1)), int(rng.choice([1, 1, 2, 3, 9])))
        if longest:
            sizes = [int(rng.integers(1, longest)), 1, int(rng.choice([1, 1, 2]))]
            source = Volume(*rng.permutation(sizes).tolist())
        layers = []
        try:
            for _ in range(rng.choice([1, 2, 3, config.layers])):
                layers.append(random_layer_shape(rng, source, min(2 * config.units + 3, 21)))
                source = layers[-1].output
            shape = net_shape(
                tuple(layers),
                kind,
                bits=int(
                    rng.choice([config.bits, rng.integers(formats.MIN_BITS, config.bits + 1)])
                ),
                classes=int(rng.integers(2, min(config.classes, 9) + 1)),
                neurons=int(rng.choice([0, 1, rng.integers(2 * config.units + 3)])),
                distances=int(rng.integers(2 - config.one_distance, 2 + config.two_distances)),
            )
        except InputError:
            continue
        if not config.misfit(shape) and sum(each.grid.size for each in layers) <= most_work:
            return shape


def _random_layer(rng, layer, shape, x):
    """Gains and biases put most activations on the slope, where they hide no fault."""
    limit, each = formats.largest_value(shape.bits), np.ones(layer.neurons, int)
    weights = rng.integers(-limit, limit, (layer.neurons, layer.inputs), endpoint=True)
    gain = rng.integers(1024, 2047, layer.neurons) * rng.choice([-1, 1], layer.neurons)
    image = LayerImage(shape=layer, weights=weights, gain=gain, shift=each, bias=0 * each)
    found = stack.layer_stages(image, x, shape.bits, shape.distances)
    squares = (found["plus"] ** 2 - found["minus"] ** 2).reshape(-1, layer.neurons)
    shift = np.log2(squares.std(axis=0) + 1) + formats.PRESHIFT - 8
    image = replace(image, shift=np.clip(shift, 0, formats.SHIFT.max).astype(int))
    z = stack.layer_stages(image, x, shape.bits, shape.distances)["z"].reshape(-1, layer.neurons)
    bias = rng.integers(-64, 64, layer.neurons) - z.mean(axis=0).astype(int)
    return replace(image, bias=bias.clip(formats.BIAS.min, formats.BIAS.max))


def _wild_layer(rng, layer, shape, x):
    """Every field from its whole range."""
    forms = {"gain": formats.GAIN, "shift": formats.SHIFT, "bias": formats.BIAS}
    fields = {name: models.draw(rng, form, layer.neurons) for name, form in forms.items()}
    return replace(_random_layer(rng, layer, shape, x), **fields)


def _extreme_layer(rng, layer, shape, x):
    """With `extreme_inputs`, it reaches the largest distances, and both ends of an activation."""
    limit, each = formats.largest_value(shape.bits), np.ones(layer.neurons, int)
    signs = np.where(np.arange(layer.neurons) % 3 == 2, -1, 1)
    weights = np.outer(signs, np.full(layer.inputs, limit))
    gain = each * formats.GAIN.max
    return LayerImage(shape=layer, weights=weights, gain=gain, shift=0 * each, bias=0 * each)


STYLES = {"random": _random_layer, "wild": _wild_layer, "extreme": _extreme_layer}


def random_net(rng, shape, style="random"):
    """An image of this shape. Its head suits what its layers give."""
    x, layers = models.random_inputs(rng, shape, PROBES), []
    for layer in shape.layers:
        layers.append(STYLES[style](rng, layer, shape, x))
        hidden = stack.layer_stages(layers[-1], x, shape.bits, shape.distances)["hidden"]
        output = stack.layer_output(layers[-1], hidden)
        x = to_lanes(output, shape.bits)
    structure = {"layers": tuple(layers), "distances": shape.distances}
    if shape.has_neurons:
        return replace(_prototypes_near(rng, shape, x), **structure)
    none = np.zeros(0, int)
    image = MlpImage(
        bits=shape.bits,
        weights=np.zeros((0, shape.inputs), np.int8),
        **dict.fromkeys(("gain", "shift", "bias"), none),
        output_weights=models.draw(rng, formats.OUTPUT_WEIGHT, (shape.classes, shape.inputs)),
        output_bias=np.zeros(shape.classes, int),
        score_shift=0,
        threshold=0,
        **structure,
    )
    sums = mlp.stages(image, output)["sums"]
    centre = np.clip(sums.mean(axis=0), -formats.OUTPUT_BIAS.max, formats.OUTPUT_BIAS.max)
    score_shift = np.clip(np.log2(sums.std(axis=0).mean() + 1) - 7, 0, formats.SCORE_SHIFT.max)
    image = replace(image, output_bias=-centre.astype(int), score_shift=int(score_shift))
    return replace(image, threshold=int(np.median(mlp.stages(image, output)["margin"])))


def _prototypes_near(rng, shape, x):
    """Prototypes among the vectors `x`, with radii at which some fire."""
    head = replace(shape, layers=(), distances=2)
    typical = max(2, int(np.median(city_block(x, x))))
    image = learning.with_reach(models.random_prototypes(rng, head), 1.5 * typical)
    radius = rng.integers(typical // 2, typical + 2, shape.neurons)
    return replace(
        image,
        weights=rng.choice(x, shape.neurons),
        radius=np.minimum(radius, shape.radius_limit),
        min_radius=1,
        max_radius=typical,
    )
