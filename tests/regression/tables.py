"""What the protocol makes of an image's shape and table of layers, however wrong they are.

The rules are written out again here, from docs/protocol.md and docs/arithmetic.md.
"""

import numpy as np

from ni1000.spec.image import decode_shape
from ni1000.spec.kinds import Kind
from ni1000.spec.words import ceil_div

LAYERS, ONE_DISTANCE, FRONT_END = 128, 64, 32
WAITING = "waiting"  # for more of the table


def cells_of(words):
    return [cell for word in words for cell in (int(word) & 0xFFFF, int(word) >> 16)]


def fitting_shape(config, words):
    """The shape that an image begins with, None if the core must refuse it, or else WAITING.

    It leaves out any front end, whose words the core checks later.
    """
    if words[0] & FRONT_END:
        shape = config.coefficients and fitting_shape(config, [words[0] & ~FRONT_END, *words[1:]])
        is_long = shape and shape is not WAITING and shape.width > config.history - 24
        return None if is_long or not shape else shape
    if words[0] & LAYERS:
        if not _sizes_are_legal(config, words):
            return None
        cells = cells_of(words[2:])
        if len(cells) < 4:
            return WAITING
        *volume, layers = cells[:4]
        if not 1 <= layers <= config.layers or not 1 <= size_of(volume) <= config.activations:
            return None
        rows = slots = 0
        for row in (cells[4 + 8 * n :][:8] for n in range(layers)):
            if len(row) < 8:
                return WAITING
            if not _layer_is_legal(config, volume, row):
                return None
            chunks = ceil_div(row[0] * row[1] * volume[2], config.lanes // config.units)
            rows += chunks * ceil_div(row[6], config.units)
            slots += ceil_div(row[6], config.hidden_per_cycle)
            if (
                rows * config.lanes > config.weights
                or slots * config.hidden_per_cycle > config.neurons
            ):
                return None
            volume = output_of(volume, row)
    try:
        shape = decode_shape(np.array(words))
    except ValueError:
        return None
    return None if config.misfit(shape) else shape


def _sizes_are_legal(config, words):
    """The first two words of an image with layers, before its table has come."""
    (first, inputs), (neurons, classes) = cells_of(words[:1]), cells_of(words[1:2])
    number, bits, neighbours = first & 63, first >> 8 & 15, first >> 12
    if not config.layers or number not in config.kinds:
        return False
    is_mlp, (fewest, most) = (
        number == Kind.CITYBLOCK,
        Kind(number).neighbour_limits(config.neighbours),
    )
    return (
        (config.one_distance if first & ONE_DISTANCE else config.two_distances)
        and 3 <= bits <= config.bits
        and fewest <= neighbours <= most
        and 1 <= inputs <= config.inputs
        and neurons <= config.neurons * (not is_mlp)
        and 1 + is_mlp <= classes <= config.classes
    )


def size_of(volume):
    return volume[0] * volume[1] * volume[2]


def _pooled(volume, row):
    reach = [1, 1] if row[7] & 1 else row[:2]
    fitting = ((volume[n] - reach[n]) // max(row[2 + n], 1) + 1 for n in range(2))
    return [count // max(pool, 1) for count, pool in zip(fitting, row[4:6], strict=True)]


def output_of(volume, row):
    return [*([1, 1] if row[7] & 4 else _pooled(volume, row)), row[6]]


def _layer_is_legal(config, volume, row):
    neurons, options = row[6:]
    same, mean = options & 1, options & 4
    return (
        min(row[:7]) >= 1
        and options <= (127 if mean else 3)
        and all(row[n] <= (2 * volume[n] + 1 if same else volume[n]) for n in range(2))
        and all(row[2 + n] <= volume[n] for n in range(2))
        and min(_pooled(volume, row)) >= 1
        and row[0] * row[1] * volume[2] <= config.inputs
        and (neurons <= config.pooled_neurons or not (mean or row[4:6] != [1, 1]))
        and size_of(volume) + size_of(output_of(volume, row)) <= config.activations
    )
