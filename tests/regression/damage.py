"""Ways to spoil a sound request. Each takes its words, and returns others."""

import zlib

from ni1000.spec import formats, packets
from ni1000.spec.image import encode_shape
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Opcode
from ni1000.spec.words import ceil_div, to_bytes
from tests import nets
from tests.regression import tables
from tests.regression.stimulus import between, pick

CRC_POLYNOMIAL = 0xEDB88320


def _flip(rng, words, at, bits=range(32)):
    return [*words[:at], words[at] ^ 1 << pick(rng, bits), *words[at + 1 :]]


def _with_body(words, body):
    return [words[0], len(body), *body]


def resealed(words):
    """A load with its CRC put right, so that the CRC hides no other check."""
    if words[0] != Opcode.LOAD or len(words) < 4:
        return words
    return [*words[:-1], zlib.crc32(to_bytes(words[2:-1]))]


def _resealed(rng, words):
    return resealed(words) if rng.random() < 0.8 else words


def nearly_sealed(words, bit):
    """A sound load, with a last word that leaves just one bit of the CRC's register wrong."""
    change = 1 << bit
    for _ in range(32):  # the register's steps, backwards
        change = (change ^ CRC_POLYNOMIAL) << 1 | 1 if change >> 31 else change << 1
    return [*words[:-1], words[-1] ^ change]


def noise(rng, config, words):
    return rng.integers(0, 1 << 32, between(rng, 1, 20)).tolist()


def opcode(rng, config, words):
    return pick(rng, [_flip(rng, words, 0, range(8)), [int(rng.integers(7)), *words[1:]]])


def options(rng, config, words):
    for _ in range(pick(rng, [1, 2, 2])):
        words = _flip(rng, words, 0, pick(rng, [range(8, 10), range(8, 16), range(8, 16)]))
    return words


def width(rng, config, words):
    return _flip(rng, words, 0, range(16, 32))


def length(rng, config, words):
    return _flip(rng, words, 1)


def cut_short(rng, config, words):
    return words[: between(rng, 1, len(words) - 1)]


def run_on(rng, config, words):
    return words + pick(rng, [words, [0], noise(rng, config, words)])


def shorter_body(rng, config, words):
    return _with_body(words, words[2 : -between(rng, 1, 5)])


def longer_body(rng, config, words):
    return _with_body(words, words[2:] + pick(rng, [[0], [0, 0], noise(rng, config, words)]))


def one_bit(rng, config, words):
    """Anywhere, or among the first or the last words, where the fields are."""
    places = range(min(2, len(words) - 1), len(words))
    at = pick(rng, pick(rng, [places, places[:7], places[-4:]]))
    return _resealed(rng, _flip(rng, words, at))


def one_value(rng, config, words):
    """A byte that is just past what some model allows."""
    past = formats.largest_value(int(rng.integers(formats.MIN_BITS, config.bits + 1))) + 1
    value = pick(rng, [past, -past, 1, -1, -128, min(config.classes, 255)]) & 0xFF
    at, shift = pick(rng, range(min(2, len(words) - 1), len(words))), 8 * int(rng.integers(4))
    word = words[at] & ~(0xFF << shift) | value << shift
    return _resealed(rng, [*words[:at], word, *words[at + 1 :]])


def shape_at_a_limit(rng, config, words):
    """The start of a load whose sizes are on a limit of the core, or just past it."""

    def near(*limits):
        return max(0, pick(rng, limits) + pick(rng, [0, 0, 0, 0, 0, 0, 1, -1]))

    kind = near(*config.kinds)
    inputs = near(1, config.inputs, between(rng, 1, config.inputs))
    classes = near(2, config.classes, between(rng, 2, config.classes))
    passes = max(1, ceil_div(classes, config.classes_per_cycle))
    slots = config.output_rows // passes * config.hidden_per_cycle
    most = min(config.most_neurons(max(inputs, 1)), slots if kind == Kind.CITYBLOCK else 0xFFF0)
    first = packets.SHAPE_FIRST.pack(
        kind=kind,
        bits=near(formats.MIN_BITS, config.bits),
        neighbours=min(
            near(*{Kind.CITYBLOCK: [0], Kind.KNN: [1, config.ranks]}.get(kind, [1])), 15
        ),
        inputs=inputs,
    )
    neurons = pick(rng, [near(1, most), most + 1])
    words = [int(first), int(packets.SHAPE_SECOND.pack(neurons=neurons, classes=classes))]
    if rng.random() < 0.4:
        words = _flip(rng, words, int(rng.integers(2)))
    return _with_body([Opcode.LOAD], words)


def table_at_a_limit(rng, config, words):
    """The start of a load with layers, in which a cell or two are on a limit, or just past it.

    The head's inputs are put right, so that they hide no other check.
    """
    shape = nets.random_shape(rng, config, pick(rng, config.kinds))
    first, second, *table = encode_shape(shape).tolist()
    cells = tables.cells_of(table)
    for at in rng.integers(len(cells), size=pick(rng, [1, 1, 2])):
        layer = shape.layers[max(at - 4, 0) // 8]
        sizes = [*vars(layer.source).values(), *vars(layer.grid).values(), config.layers]
        room = (config.activations - layer.source.size) // layer.output.positions
        limits = [cells[at], 0, 2 * pick(rng, sizes) + 1, *sizes, config.pooled_neurons, room]
        limits += [config.most_neurons(layer.inputs), cells[at] ^ 1 << int(rng.integers(16))]
        cells[at] = max(pick(rng, limits) + pick(rng, [0, 0, 1, -1]), 0) & 0xFFFF
    volume = cells[:3]
    for at in range(4, len(cells), 8):
        volume = tables.output_of(volume, cells[at : at + 8])
    inputs = tables.size_of(volume) + pick(rng, [0] * 9 + [1, -1])
    table = [low | high << 16 for low, high in zip(cells[::2], cells[1::2], strict=True)]
    return _with_body([Opcode.LOAD], [first & 0xFFFF | inputs % 65536 << 16, second, *table])


def head_at_a_limit(rng, config, words):
    """A sound table, with as many of the head's neurons as there may be, or one more.

    Or else with a front end, and a sample that may be too long for its history.
    """
    has_front_end = config.coefficients and rng.random() < 0.4
    longest = min(config.activations, 512) * (has_front_end or rng.random() < 0.3)
    shape = nets.random_shape(rng, config, pick(rng, config.kinds), longest=longest)
    first, second, *table = encode_shape(shape).tolist()
    if has_front_end:
        first |= tables.FRONT_END
    elif shape.has_neurons:
        second = second & ~0xFFFF | config.capacity_for(shape) + pick(rng, [0, 1])
    else:
        second += pick(rng, [0, 1])  # an output layer on layers has no neurons of its own
    return _with_body([Opcode.LOAD], [first, second, *table])


def front_end(rng, config, words):
    """For a sound load that has one."""
    at = 4 + (2 + 4 * (words[5] >> 16) if words[2] & tables.LAYERS else 0)
    if rng.random() < 0.25:
        return resealed(_flip(rng, words, at + int(rng.integers(4))))
    if rng.random() < 0.3:  # a knee or a centre, of a feature or of the record after the last
        at += 4 + 3 * min(between(rng, 0, (words[at] >> 16) + 1), words[at] & 0xFFFF)
        knee = words[at] & ~(63 << 16) | pick(rng, [19, 20, int(rng.integers(64))]) << 16
        return resealed(pick(rng, [_flip(rng, words, at), [*words[:at], knee, *words[at + 1 :]]]))
    if rng.random() < 0.6:  # a count, and a shift that is just enough for it or too small
        low, bits, shift_at = pick(rng, [(0, 16, 16), (21, 6, 27)])
        top = int(rng.integers(bits))
        last = pick(rng, [1 << top, 1 << top, (2 << top) - 1])
        shift = pick(rng, [top, top + 1, int(rng.integers(top + 1)), int(rng.integers(bits + 2))])
        word = words[at + 2] & 1 << 30 | last << low | shift << shift_at
        return resealed([*words[: at + 2], word, *words[at + 3 :]])
    if rng.random() < 0.2:  # as many features as records, or one more
        counts = words[at] & 0xFFFF | (words[at] & 0xFFFF) + pick(rng, [0, 1]) << 16
        return resealed([*words[:at], counts, *words[at + 1 :]])
    records, scratch = (
        limit + pick(rng, [0, 1]) for limit in (config.coefficients - 1, config.scratch)
    )
    place, low, bits, value = pick(
        rng, [(0, 0, 16, records), (0, 16, 16, records), (1, 0, 14, records), (1, 14, 17, scratch)]
    )
    word = words[at + place] & ~((1 << bits) - 1 << low) | value << low
    return resealed([*words[: at + place], word, *words[at + place + 1 :]])


def ways(config):
    return WAYS + [*[table_at_a_limit] * 4, head_at_a_limit] * bool(config.layers)


WAYS = [
    *(noise, opcode, options, width, length, cut_short, run_on, shorter_body, longer_body),
    *(one_value, shape_at_a_limit) * 2,
    *(one_bit,) * 4,
]
