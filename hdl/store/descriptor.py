"""What the table of layers holds, and where.

Row 0 of the table is for the sample, the next rows are for the layers, and the last is for the
head. A row begins with the cells of the image. ``Planner`` works out the rest.
"""

from amaranth import Cat, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.layouts import index
from ni1000.spec.config import Config
from ni1000.spec.layer_table import CELL_BITS, LAYER_CELLS, OPTIONS, SAMPLE_CELLS

ROW_CELLS = 32
GIVEN_CELLS = len(LAYER_CELLS)
# The sample's cells end row 0's given cells, so the image's table is one run of given cells.
FIRST_GIVEN = GIVEN_CELLS - len(SAMPLE_CELLS)
OPTIONS_CELL = LAYER_CELLS.index("options")


def descriptor_layout(config: Config) -> StructLayout:
    """All that is needed to run a layer: a row's cells in order, from its options on.

    Distances within the layer's input are counted in values.
    """
    values = index(config.activations)
    options = StructLayout({name: layouts.number(form) for name, form in OPTIONS.fields.items()})
    return StructLayout(
        {
            "options": options,
            "last_input": index(config.inputs),  # these four are as in `layer_layout`
            "last_neuron": index(config.neurons),
            "first_row": index(config.weight_rows),
            "first_slot": index(config.slots),
            "later": index(config.layers),  # the layers that follow it
            "size": values,  # of its input
            "pitch": values,  # from one row of the input to the next
            "last_kernel_row": index(config.inputs),
            "last_in_run": index(config.inputs),  # a *run* is the values under a row of the kernel
            "top": values,  # the padding before the first row
            "left": values,  # and before each row's first value
            "step_down": values,  # a stride, in each direction
            "step_across": values,
            "last_down_in_pool": values,  # the positions in a pool, in each direction, less one
            "last_across_in_pool": values,
            "last_down": values,  # the pools, in each direction, less one
            "last_across": values,
        }
    )


def cell_bits(config: Config) -> int:
    return max(CELL_BITS, config.weight_rows.bit_length())


def table_rows(config: Config) -> int:
    return config.layers + 2


def table_cells(config: Config) -> int:
    """The cells of one model's table, rounded up to a power of two."""
    return ROW_CELLS << ceil_log2(table_rows(config))


def given_address(count: Value) -> Value:
    """The address of a given cell, from its number among them. The image's first is FIRST_GIVEN."""
    cell = ceil_log2(GIVEN_CELLS)
    return Cat(count[:cell], Value.cast(0).replicate(ceil_log2(ROW_CELLS) - cell), count[cell:])


def table_port(config: Config) -> wiring.Signature:
    """The loaded model's table, as a reader sees it."""
    return layouts.read_port(table_cells(config), cell_bits(config))


def draft_port(config: Config) -> wiring.Signature:
    """The table of the model that is being checked, as the planner sees it."""
    return wiring.Signature(
        {
            "reading": Out(1),  # takes the read port from the loaded model's table
            "address": Out(range(table_cells(config))),  # to read, or to write
            "found": In(cell_bits(config)),
            "write": Out(1),
            "value": Out(cell_bits(config)),
        }
    )
