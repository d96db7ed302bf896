"""A banked memory that is filled from a stream, one bank after another."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.banked_memory import BankedMemory, Geometry
from ni1000.hdl.blocks.layouts import Row, flow, index, sequence


class DealtMemory(wiring.Component):
    """A ``BankedMemory`` that writes record ``n`` to bank ``n % banks``.

    A record is a run of items, which take consecutive rows of one bank. A reset returns to the
    first record and keeps the contents.
    """

    i: stream.Interface  # the items; `last` ends a record. Records must be of one length, and fit
    row: Signal  # the row to read
    o: View  # that row's item from each bank, `latency` cycles later
    storage: Any  # only if it is `outside`: the memory, which the caller then supplies

    latency = BankedMemory.latency

    def __init__(
        self,
        item: ShapeLike,
        banks: int,
        rows: int,
        init: Sequence[int] = (),
        split: bool = False,
        style: str | None = None,
        outside: bool = False,
    ) -> None:
        self._arguments, self._outside = (item, banks, rows, init, split, style), outside
        super().__init__(
            {
                "i": In(flow(sequence(item))),
                "row": In(index(rows)),
                "o": Out(Row(item, banks)),
                **({"storage": Out(Geometry(item, banks, rows).port)} if outside else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._outside:
            memory = self.storage
        else:
            m.submodules.memory = memory = BankedMemory(*self._arguments)
        bank = Signal(len(self.o), init=1)  # one-hot
        row, first_row = Signal(self.row.shape()), Signal(self.row.shape())
        with m.If(self.i.valid):
            m.d.comb += memory.write.banks.eq(bank)
            m.d.sync += row.eq(row + 1)
            with m.If(self.i.payload.last):
                m.d.sync += bank.eq(bank.rotate_left(1))
                with m.If(bank[-1]):
                    m.d.sync += first_row.eq(row + 1)
                with m.Else():
                    m.d.sync += row.eq(first_row)

        m.d.comb += [
            memory.write.row.eq(row),
            memory.write.data.eq(Value.cast(self.i.payload.data).replicate(len(bank))),
            memory.row.eq(self.row),
            self.o.eq(memory.o),
        ]
        return m
