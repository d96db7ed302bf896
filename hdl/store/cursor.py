"""The place in the table of layers that a load, a sample or a save has reached."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register, valid_chain
from ni1000.hdl.store import descriptor
from ni1000.hdl.store.descriptor import OPTIONS_CELL, ROW_CELLS
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.hdl.store.payloads import layer_layout, shape_layout
from ni1000.spec.config import Config

SETTLING = 3  # cycles for the registers that other blocks derive from a descriptor


class Cursor(wiring.Component):
    """Reads one layer's descriptor into registers. The head follows the last layer.

    A reset returns it to the first layer. For a model with no layers it is always ready, and at
    the head.
    """

    shape: View  # the loaded model's; it gives the head's sizes, which learning changes
    table: Any  # reads the table, except while `ready`
    advance: Signal  # pulse it while `ready`: go to the next layer, or from the head to the first
    ready: Signal  # the rest is valid; it is low for `latency_for` cycles after `advance`
    at_head: Signal  # the descriptor is the head's
    at_last: Signal  # at the last layer before the head
    o: View  # the descriptor
    layer: View  # the part of it that the fabric and the store need

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "table": Out(descriptor.table_port(config)),
                "advance": In(1),
                **{name: Out(1) for name in ("ready", "at_head", "at_last")},
                "o": Out(descriptor.descriptor_layout(config)),
                "layer": Out(layer_layout(config)),
            }
        )

    @staticmethod
    def latency_for(config: Config) -> int:
        return LayerTable.latency + len(descriptor.descriptor_layout(config).members) + SETTLING + 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, shape = self._config, self.shape
        found = layouts.signal(self.o.shape(), "found", reset_less=True)
        row = Signal(range(descriptor.table_rows(config)), init=1)
        cell, starts = Signal(range(ROW_CELLS), init=OPTIONS_CELL), Signal(init=1)
        past_layers, fetched = Signal(), Signal()
        ticks = valid_chain(m, starts, self.latency_for(config) - 1, "ticks")
        m.d.sync += [cell.eq(cell + 1), starts.eq(self.advance)]
        for n, name in enumerate(found.shape().members):
            with m.If(ticks[LayerTable.latency - 1 + n]):
                m.d.sync += found[name].eq(self.table.data)
        with m.If(ticks[-1]):
            m.d.sync += fetched.eq(1)
        with m.If(self.advance):
            m.d.sync += [row.eq(Mux(past_layers, 1, row + 1)), cell.eq(OPTIONS_CELL)]
            m.d.sync += [past_layers.eq(self.at_last), fetched.eq(0)]

        with m.If(self.at_head):
            m.d.sync += [found[name].eq(shape[name]) for name in ("last_input", "last_neuron")]
        with m.If(~shape.layered):
            m.d.sync += [found.first_row.eq(0), found.first_slot.eq(0)]
        m.d.comb += [self.layer[name].eq(found[name]) for name in self.layer.shape().members]
        m.d.comb += [
            self.table.row.eq(Cat(cell, row)),
            self.ready.eq(fetched | ~shape.layered),
            self.at_head.eq(past_layers | ~shape.layered),
            self.at_last.eq(register(m, (found.later == 0) & ~self.at_head, "at_last")),
            self.o.eq(found),
        ]
        return m
