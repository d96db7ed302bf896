"""One memory for two users, of which only one has anything to keep at a time."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ni1000.hdl.blocks.banked_memory import BankedMemory, Geometry
from ni1000.spec.words import ceil_div

BYTE = 9  # the narrowest part of a block RAM's row that has its own write enable


class SharedMemory(wiring.Component):
    """Acts as either of two ``BankedMemory``. Each user's writes destroy the other's contents."""

    first: Any  # each user's ports, as `Geometry.port` gives them
    second: Any  # likewise
    is_second: Signal  # which of them has the memory; hold it steady

    def __init__(self, first: Geometry, second: Geometry, split: bool = False) -> None:
        """At most one of the two may have initial contents."""
        self._users, self._split = (first, second), split
        super().__init__({"first": In(first.port), "second": In(second.port), "is_second": In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        users, ports = self._users, (self.first, self.second)
        sizes = [ceil_div(user.bits, BYTE) for user in users]  # the bytes of each one's items
        init = [row for user, size in zip(users, sizes, strict=True) for row in _spread(user, size)]
        count = max(user.banks * size for user, size in zip(users, sizes, strict=True))
        rows = max(user.rows for user in users)
        m.submodules.memory = memory = BankedMemory(BYTE, count, rows, init, self._split)

        wanted = []
        for port, size in zip(ports, sizes, strict=True):
            items = [Signal(size * BYTE, name="item") for _ in port.write.data]
            for n, item in enumerate(items):
                m.d.comb += item.eq(Value.cast(port.write.data[n]).as_unsigned())
                m.d.comb += port.o[n].eq(memory.o.as_value().word_select(n, size * BYTE))
            enables = Cat(enable.replicate(size) for enable in port.write.banks)
            wanted.append((Cat(items), enables, port.write.row, port.row))
        inputs = memory.write.data, memory.write.banks, memory.write.row, memory.row
        for sink, first, second in zip(inputs, *wanted, strict=True):
            m.d.comb += sink.eq(Mux(self.is_second, second, first))
        return m


def _spread(user: Geometry, size: int) -> Sequence[int]:
    """A user's initial rows, with each item padded to ``size`` bytes."""
    banks, mask = range(user.banks), (1 << user.bits) - 1
    return [
        sum((row >> n * user.bits & mask) << n * size * BYTE for n in banks) for row in user.init
    ]
