"""The formulae that check a table of layers, and turn each of its rows into a descriptor.

Each line is worked from left to right, with no precedence. ``-> name`` keeps the value so far, and
``<= limit`` tests it. A model does not fit if a test fails, a difference is negative, or a value
overflows a cell. Division rounds down.

A name in ``SHARED`` is a cell of row 0. Any other is a cell of the row being planned.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amaranth.lib import enum

from ni1000.hdl.store import descriptor
from ni1000.hdl.store.descriptor import FIRST_GIVEN, GIVEN_CELLS, OPTIONS_CELL, ROW_CELLS
from ni1000.spec.config import Config
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.layer_table import LAYER_CELLS, SAMPLE_CELLS, encode_table

# The cells that the planner also keeps in registers.
RESULTS = (
    "last_value",  # of a sample
    *("last_output", "last_channel", "last_output_slot"),  # of the last layer's output
    *("free_rows", "slots"),  # the rows that the layers leave, and the slots that they take
    "remaining",  # the layers that are still to come
)
_WORKING = (
    *("height", "width", "channels", "outputs", "rows"),  # so far
    *("same", "mean", "spread", "before", "spare"),
)
SHARED = {
    **{f"sample_{name}": cell for cell, name in enumerate(SAMPLE_CELLS, start=FIRST_GIVEN)},
    **{name: cell for cell, name in enumerate(RESULTS + _WORKING, start=GIVEN_CELLS)},
}

_SAMPLE = """
    sample_layers <= {c.layers} -> remaining - 1
    sample_height -> height
    sample_width -> width
    sample_channels -> channels * width * height -> outputs <= {c.activations} - 1 -> last_value
    0 -> rows -> slots
"""

# One direction. `before` is the padding on both sides together, and `spread` is 0 after a mean.
_AXIS = """
    kernel_{size} - 1 {keep} * same -> before / 2 * {unit} -> {padding}
    {size} + {size} - before
    stride_{size} <= {size} * {unit} -> step_{way}
    pool_{size} - 1 -> last_{way}_in_pool
    {size} + before - kernel_{size} / stride_{size} + 1 / pool_{size} - 1 -> last_{way}
    last_{way} * spread + 1 -> {size}
"""

# The options may be 3 at most, or with a mean 127. Only a pool or a mean limits the neurons.
_LAYER = (
    """
    options % 2 -> same
    options / 4 % 2 -> mean * 124 + 3 - options
    1 - mean -> spread
    outputs -> size
    width * channels -> pitch
    """
    + _AXIS.format(
        size="height", way="down", unit="pitch", padding="top", keep="-> last_kernel_row"
    )
    + _AXIS.format(size="width", way="across", unit="channels", padding="left", keep="")
    + """
    kernel_width * channels - 1 -> last_in_run + 1 * kernel_height <= {c.inputs} - 1 -> last_input
    last_input / {c.unit_lanes} + 1 -> spare
    rows -> first_row
    neurons -> channels - 1 -> last_neuron -> last_channel / {c.units} + 1 * spare + rows -> rows
    {c.weight_rows} - rows -> free_rows
    last_neuron / {c.pooled_neurons} -> spare
    mean + last_down_in_pool + last_across_in_pool * spare <= 0
    last_neuron / {c.hidden_per_cycle} + 1 -> spare * height * width - 1 -> last_output_slot
    slots -> first_slot + spare <= {whole_slots} -> slots
    height * width * neurons -> outputs + size <= {c.activations}
    remaining - 1 -> remaining -> later
    """
)

# The head's one patch is all of its input, in one run.
_HEAD = """
    outputs -> size -> pitch - 1 -> last_in_run -> last_output
    rows -> first_row
    slots -> first_slot
    0 -> last_kernel_row -> top -> left
    0 -> last_down_in_pool -> last_across_in_pool -> last_down -> last_across
"""


class Op(enum.Enum, shape=4):
    TAKE = 0
    ADD = 1
    SUBTRACT = 2
    AT_MOST = 3
    MULTIPLY = 4
    DIVIDE = 6
    REMAINDER = 7
    KEEP = 8
    END = 9


class Step(NamedTuple):
    """The operand is the cell ``number``, in row 0 if it is ``shared``; or else that constant."""

    op: Op
    number: int = 0
    is_cell: bool = False
    shared: bool = False


class Plans(NamedTuple):
    sample: list[Step]
    layer: list[Step]
    head: list[Step]


_OPS = {"+": Op.ADD, "-": Op.SUBTRACT, "<=": Op.AT_MOST, "*": Op.MULTIPLY, "/": Op.DIVIDE}
_OPS |= {"%": Op.REMAINDER, "->": Op.KEEP, "": Op.TAKE}
_ARITHMETIC = {Op.ADD: operator.add, Op.SUBTRACT: operator.sub, Op.MULTIPLY: operator.mul}
_ARITHMETIC |= {Op.DIVIDE: operator.floordiv, Op.REMAINDER: operator.mod}


def plans(config: Config) -> Plans:
    whole_slots = config.neurons // config.hidden_per_cycle
    texts = (text.format(c=config, whole_slots=whole_slots) for text in (_SAMPLE, _LAYER, _HEAD))
    return Plans(*([*_steps(config, text), Step(Op.END)] for text in texts))


def _steps(config: Config, text: str) -> Iterator[Step]:
    own = [*LAYER_CELLS[:OPTIONS_CELL], *descriptor.descriptor_layout(config).members]
    for words in filter(None, map(str.split, text.splitlines())):
        for sign, name in zip(["", *words[1::2]], words[::2], strict=True):
            if name.isdigit():
                yield Step(_OPS[sign], int(name))
            elif name in SHARED:
                yield Step(_OPS[sign], SHARED[name], is_cell=True, shared=True)
            else:
                yield Step(_OPS[sign], own.index(name), is_cell=True)


def planned_table(config: Config, layers: Sequence[LayerShape]) -> list[int]:
    """The cells that ``Planner`` would leave, for layers that fit."""
    cells = [0] * descriptor.table_cells(config)
    for count, cell in enumerate(encode_table(layers).tolist(), start=FIRST_GIVEN):
        cells[count // GIVEN_CELLS * ROW_CELLS + count % GIVEN_CELLS] = cell
    value, (sample, layer, head) = 0, plans(config)
    for row, steps in enumerate([sample, *[layer] * len(layers), head]):
        for step in steps:
            address = step.number + row * ROW_CELLS * (not step.shared)
            operand = cells[address] if step.is_cell else step.number
            if step.op is Op.KEEP:
                cells[address] = value
            elif step.op is Op.TAKE:
                value = operand
            elif step.op in _ARITHMETIC:
                value = _ARITHMETIC[step.op](value, operand)
    return cells
