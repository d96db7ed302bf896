"""The nets that ``--layers auto`` picks. Each is the widest of its form that fits ``deep``."""

import math
from collections.abc import Iterator

from ni1000.golden.train.deep.grammar import parse
from ni1000.spec.footprint import Footprint
from ni1000.spec.formats import DEFAULT_BITS
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.presets import LAYERS_PRESET, PRESETS
from ni1000.spec.shape import Shape
from ni1000.spec.volume import Volume

DEEP = PRESETS[LAYERS_PRESET]
# The first layer's input and output share a memory, so a larger sample is resized.
MOST_VALUES = DEEP.activations * 3 // 4
MOST_PIXELS = 64 * 64
RESIZED_VALUES = 3 * 32 * 32
LAST_SIDE = 5  # an image is convolved until its sides are this short
MOST_STEPS = 128  # the first layer's positions along a signal
SHARES = (1, 0.75, 0.5, 0.25, 0.125)  # of the usual number of neurons, to try in turn
LEAST_ROOM = 512  # for prototypes


def shrunk(source: Volume) -> Volume:
    """The size that a sample must be brought to. A table cannot be resized."""
    is_image = source.height > 1
    if source.positions == 1 or (
        source.size <= MOST_VALUES and (source.positions <= MOST_PIXELS or not is_image)
    ):
        return source
    if not is_image:
        factor = math.ceil(source.size / MOST_VALUES)
        return Volume(1, max(source.width // factor, 1), source.channels)
    positions = max(RESIZED_VALUES // source.channels, 1)
    height = int(source.height * math.sqrt(positions / source.positions))
    height = min(max(height, 2), positions)
    return Volume(height, min(positions // height, source.width), source.channels)


def choose(source: Volume, classes: int, kind: Kind, has_order: bool) -> tuple[LayerShape, ...]:
    """The widest net for this input that fits ``deep``. ``has_order`` marks a row as a signal.

    If none fits, as for a table of thousands of columns with categories, it is the widest of all.
    """
    row = _signal if has_order else _wide_table
    form = _table if source.positions == 1 else row if source.height == 1 else _image
    nets = [parse(",".join(form(source, share)), source) for share in SHARES]
    return next((net for net in nets if _fits(net, classes, kind)), nets[0])


def _fits(layers: tuple[LayerShape, ...], classes: int, kind: Kind) -> bool:
    """No net can make up for too many classes or bits, so those are left out of account."""
    inputs, classes = layers[-1].output.size, min(max(classes, 2), DEEP.classes)
    if not kind.family.learns:
        return not DEEP.misfit(Shape(DEFAULT_BITS, inputs, 0, classes, layers=layers))
    shape = Shape(DEFAULT_BITS, inputs, classes, classes, Kind.KNN, 1, layers)
    return not DEEP.misfit(shape) and Footprint(DEEP, shape).room >= LEAST_ROOM


def _neurons(usual: int, share: float) -> int:
    """Whole groups where there are enough, as the fabric takes as long for part of one."""
    count = max(round(usual * share), 1)
    return count // DEEP.units * DEEP.units or count


def _table(source: Volume, share: float) -> Iterator[str]:
    yield f"dense{_neurons(128, share)}"
    yield f"dense{_neurons(64, math.sqrt(share))}"


def _wide_table(source: Volume, share: float) -> Iterator[str]:
    """A neuron cannot take so many columns, so a convolution first condenses each run of them."""
    run = math.ceil(source.width / MOST_STEPS)
    yield f"conv{_neurons(8, share)}:{run}/{run}" + ":same" * bool(source.width % run)
    yield f"dense{_neurons(64, math.sqrt(share))}"


def _image(source: Volume, share: float) -> Iterator[str]:
    sides, filters = [source.height, source.width], 16 if source.positions > 256 else 32
    first = True
    while first or max(sides) > LAST_SIDE:
        kernel = [min(side, 5 if side >= 12 else 3) for side in sides]
        # A long side takes a stride, or the first layer's output would not fit beside its input.
        stride = [1 + (first and side > 36) for side in sides]
        sides = [(n - k) // s + 1 for n, k, s in zip(sides, kernel, stride, strict=True)]
        pool = [1 + (side >= 8) for side in sides]
        sides = [side // each for side, each in zip(sides, pool, strict=True)]
        sizes = ("x".join(map(str, pair)) for pair in (kernel, stride, pool))
        yield "conv{}:{}/{},pool{}".format(_neurons(filters, share), *sizes)
        filters, first = min(2 * filters, 64), False
    yield f"dense{_neurons(64, math.sqrt(share))}"


def _signal(source: Volume, share: float) -> Iterator[str]:
    """Three convolutions and a mean, so that a pattern counts wherever it comes."""
    steps, stride = source.width, max(math.ceil(source.width / MOST_STEPS), 1 + (source.width > 96))
    kernel = max(min(max(5, 4 * stride), DEEP.inputs // 2 // source.channels), 1)
    for filters in (32, 48):
        kernel = min(kernel, steps)
        steps = (steps - kernel) // stride + 1
        pool = 4 if steps > 96 else 2 if steps >= 12 else 1
        yield f"conv{_neurons(filters, share)}:{kernel}/{stride},pool{pool}"
        steps, kernel, stride = steps // pool, 5 if steps >= 12 else 3, 1
    yield f"conv{_neurons(64, share)}:{min(kernel, steps)},mean"
