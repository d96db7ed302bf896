"""The table of layers: the words of an image that follow its shape, if it has layers.

The table is a list of 16-bit *cells*, two to a word: ``SAMPLE_CELLS`` once, and then
``LAYER_CELLS`` for each layer.
"""

from collections.abc import Sequence

import numpy as np

from ni1000.spec import formats
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Format, Integers
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.volume import Volume
from ni1000.spec.words import Word

CELL_BITS = 16
WORD_CELLS = 2
SAMPLE_CELLS = ("height", "width", "channels", "layers")
LAYER_CELLS = (
    *("kernel_height", "kernel_width", "stride_height", "stride_width"),
    *("pool_height", "pool_width", "neurons", "options"),
)
OPTIONS = Word(same=Format(1), sigmoid=Format(1), mean=Format(1), mean_shift=formats.MEAN_SHIFT)


def table_words(layers: int) -> int:
    return (len(SAMPLE_CELLS) + layers * len(LAYER_CELLS)) // WORD_CELLS if layers else 0


def encode_table(layers: Sequence[LayerShape]) -> Integers:
    """The table's cells. With no layers there is no table."""
    if not layers:
        return np.zeros(0, np.int64)
    cells = [*vars(layers[0].source).values(), len(layers)]
    for each in layers:
        cells += [*each.kernel, *each.stride, *each.pool, each.neurons, OPTIONS.pack(**vars(each))]
    return np.array(cells, np.int64)


def decode_table(cells: Integers) -> tuple[LayerShape, ...]:
    """The layers of the table that begins ``cells``. ``InputError`` says what is wrong with it."""
    head, step = len(SAMPLE_CELLS), len(LAYER_CELLS)
    if len(cells) < head or not 0 < cells[head - 1] <= (len(cells) - head) // step:
        raise InputError("its table of layers is empty or cut short")
    *sizes, count = cells[:head].tolist()
    source, layers = Volume(*sizes), []
    for number, row in enumerate(cells[head : head + count * step].reshape(-1, step), start=1):
        try:
            layers.append(_decode_layer(source, row.tolist()))
        except InputError as error:
            raise InputError(f"layer {number}: {error}") from error
        source = layers[-1].output
    return tuple(layers)


def _decode_layer(source: Volume, row: list[int]) -> LayerShape:
    kernel, stride, pool = ((row[n], row[n + 1]) for n in (0, 2, 4))
    options = OPTIONS.unpack(row[-1])
    if options["reserved"]:
        raise InputError("a reserved bit of its options is set")
    return LayerShape(
        source=source,
        neurons=row[-2],
        kernel=kernel,
        stride=stride,
        pool=pool,
        mean_shift=int(options["mean_shift"]),
        **{name: bool(options[name]) for name in ("same", "sigmoid", "mean")},
    )
