"""A memory of several banks, with a write enable for each bank and one read address."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.layouts import Row, bank_write, index
from ni1000.hdl.blocks.pipeline import ram, register


class Geometry(NamedTuple):
    """A ``BankedMemory`` that is built outside its user, and its initial rows."""

    item: ShapeLike
    banks: int
    rows: int
    init: Sequence[int] = ()

    @property
    def bits(self) -> int:
        return Shape.cast(self.item).width

    @property
    def port(self) -> wiring.Signature:
        """The memory's ports, as its user sees them."""
        write, row = bank_write(self.item, self.banks, self.rows), index(self.rows)
        return wiring.Signature(
            {"write": Out(write), "row": Out(row), "o": In(Row(self.item, self.banks))}
        )


class BankedMemory(wiring.Component):
    """Each row holds an item for each bank. A read gives a whole row in ``latency`` cycles.

    The banks share one wide memory, which packs into the fewest block RAMs. With ``split`` each
    has its own, because Quartus infers no RAM from a write to part of a row.
    """

    write: View  # writes `data` to `row`, in each bank whose bit of `banks` is set
    row: Signal  # the row to read; the result is undefined if it is written in the same cycle
    o: View  # that row's items, `latency` cycles later

    latency = 2

    def __init__(
        self,
        item: ShapeLike,
        banks: int,
        rows: int,
        init: Sequence[int] = (),
        split: bool = False,
        style: str | None = None,
    ) -> None:
        self._style = style
        self._width, self._banks, self._rows = Shape.cast(item).width, banks, rows
        self._init, self._memories = init, banks if split else 1
        super().__init__(dict(Geometry(item, banks, rows).port.flip().members))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        banks = self._banks // self._memories
        bits, parts = self._width * banks, []
        for n in range(self._memories):
            init = [(row >> n * bits) % (1 << bits) for row in self._init]
            memory = ram(bits, self._rows, init, self._style)
            m.submodules["storage" if self._memories == 1 else f"storage_{n}"] = memory
            write, read = memory.write_port(granularity=self._width), memory.read_port()
            m.d.comb += [
                write.en.eq(self.write.banks.word_select(n, banks)),
                write.addr.eq(self.write.row),
                write.data.eq(Value.cast(self.write.data).word_select(n, bits)),
                read.addr.eq(self.row),
            ]
            parts.append(read.data)
        # A block RAM's clock-to-output delay leaves no time for logic, so register it.
        m.d.comb += self.o.eq(register(m, Cat(parts), "output"))
        return m
