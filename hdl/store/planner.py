"""Checking an image's table of layers, and working out each layer's descriptor."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import masked, register, valid_chain
from ni1000.hdl.store import descriptor
from ni1000.hdl.store.calculator import Calculator
from ni1000.hdl.store.descriptor import FIRST_GIVEN, GIVEN_CELLS, ROW_CELLS
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.hdl.store.plan import RESULTS, SHARED, Op, plans
from ni1000.spec.config import Config
from ni1000.spec.layer_table import CELL_BITS


class Planner(wiring.Component):
    """Writes each row of a new table to the draft, and then works the formulae of ``plan`` on it.

    The formulae multiply and divide, but only in a load. So one small calculator does them all, in
    about 1,500 cycles for each layer. Reset it before each table.
    """

    i: stream.Interface  # the table's cells; after each word's two, wait for `more`
    more: Signal  # pulses when it can take another word
    done: Signal  # the table has ended, and every layer fits; set until a reset
    failed: Signal  # a layer is malformed or does not fit; set until a reset
    results: View  # the shared cells that `plan.RESULTS` names; valid with `done`
    draft: Any  # the table that it writes

    def __init__(self, config: Config) -> None:
        self._config, self._bits = config, descriptor.cell_bits(config)
        super().__init__(
            {
                "i": In(layouts.flow(CELL_BITS)),
                **{name: Out(1) for name in ("more", "done", "failed")},
                "results": Out(StructLayout(dict.fromkeys(RESULTS, self._bits))),
                "draft": Out(descriptor.draft_port(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, draft = self._config, self.draft
        m.submodules.calculator = calculator = Calculator(self._bits)
        sample, layer, head = plans(config)
        # It counts the given cells. Its upper bits are the row.
        count = Signal(range(descriptor.table_rows(config) * GIVEN_CELLS), init=FIRST_GIVEN)
        cell, row = count[: exact_log2(GIVEN_CELLS)], count[exact_log2(GIVEN_CELLS) :]
        place = Signal(range(len(sample + layer + head)))
        step, is_head = self._step(m, sample + layer + head, place), Signal()
        fetch = Signal()
        # The step, its cell's address, the cell, and the operand.
        fetched = valid_chain(m, fetch, 3 + LayerTable.latency, "fetched")
        own_cell = step.number[: exact_log2(ROW_CELLS)]
        results = layouts.signal(self.results.shape(), "kept", reset_less=True)

        keeps = calculator.done & (step.op == Op.KEEP)
        m.d.sync += [
            draft.write.eq(self.i.valid | keeps),
            draft.address.eq(Cat(own_cell, masked(row, ~step.shared))),
            draft.value.eq(Mux(self.i.valid, self.i.payload, calculator.value)),
            fetch.eq(0),
            self.more.eq(0),
        ]
        for name in RESULTS:
            with m.If(draft.write & (draft.address == SHARED[name])):
                m.d.sync += results[name].eq(draft.value)

        with m.FSM() as fsm:
            with m.State("cells"), m.If(self.i.valid):
                m.d.sync += draft.address.eq(descriptor.given_address(count))
                with m.If(cell.all()):
                    m.d.sync += fetch.eq(1)
                    m.next = "formulae"
                with m.Else():
                    m.d.sync += [cell.eq(cell + 1), self.more.eq(cell[0])]
            with m.State("formulae"), m.If(calculator.done):
                m.d.sync += place.eq(place + 1)
                with m.If(calculator.failed):
                    m.next = "failed"
                with m.Elif(step.op != Op.END):
                    m.d.sync += fetch.eq(1)
                with m.Elif(is_head):
                    m.next = "done"
                with m.Elif(results.remaining[: config.layers.bit_length()] == 0):
                    m.d.sync += [row.eq(row + 1), is_head.eq(1), fetch.eq(1)]
                with m.Else():
                    m.d.sync += [count.eq(count + 1), place.eq(len(sample)), self.more.eq(1)]
                    m.next = "cells"
            with m.State("done"):
                m.d.comb += self.done.eq(1)
            with m.State("failed"):
                m.d.comb += self.failed.eq(1)

        operand = register(m, Mux(step.is_cell, draft.found, step.number), "operand")
        m.d.sync += draft.reading.eq(fsm.ongoing("formulae"))
        m.d.comb += [
            calculator.op.eq(step.op),
            calculator.operand.eq(operand),
            calculator.start.eq(fetched[-1]),
            self.results.eq(results),
        ]
        return m

    def _step(self, m: Module, steps: list[Any], place: Signal) -> Any:
        """The step at ``place``, a cycle later. It is logic, so it needs no initial contents."""
        layout = StructLayout({"op": Op, "number": self._bits, "is_cell": 1, "shared": 1})
        step = layouts.signal(layout, "step", reset_less=True)
        with m.Switch(place):
            for number, each in enumerate(steps):
                with m.Case(number):
                    m.d.sync += step.eq(layout.const(each._asdict()))
        return step
