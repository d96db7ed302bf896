"""The memory that the filters, the levels and the mixtures work in."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ni1000.hdl.blocks.pipeline import ram, register
from ni1000.hdl.front_end.raw.payloads import Sizes, scratch_port


class Scratch(wiring.Component):
    """One memory for several users. A word's row is ``base + offset``.

    A read takes ``latency`` cycles, and gives what was written 2 or more cycles before it.
    """

    users: Sequence[Any]  # each one's ports
    active: Signal  # a bit for each user; the last that is set has the memory, or else the first

    latency = 3

    def __init__(self, sizes: Sizes, users: int) -> None:
        self._sizes = sizes
        super().__init__({"users": In(scratch_port(sizes)).array(users), "active": In(users)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes = self._sizes
        m.submodules.memory = memory = ram(sizes.scratch_bits, sizes.config.scratch)
        write, read = memory.write_port(), memory.read_port()
        found, user = register(m, read.data, "found"), scratch_port(sizes).create(path=("user",))
        for n, each in enumerate(self.users):
            m.d.comb += each.found.eq(found)
            with m.If(self.active[n] if n else 1):
                names = ("read_at", "write", "write_at", "value")
                m.d.comb += [getattr(user, name).eq(getattr(each, name)) for name in names]
        for port, place, name in ((read, user.read_at, "read"), (write, user.write_at, "write")):
            row = register(m, place.base + place.offset, f"{name}_row", sizes.row)
            m.d.comb += port.addr.eq(row)
        m.d.comb += [
            write.en.eq(register(m, user.write, "writes")),
            write.data.eq(register(m, user.value, "value")),
        ]
        return m
