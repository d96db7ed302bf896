"""Several streams into one."""

from collections.abc import Sequence

from amaranth import Module
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks.skid_buffer import SkidBuffer


class Merge(wiring.Component):
    """Passes on whichever input is valid, through a ``SkidBuffer``. No two may be at once."""

    i: Sequence[stream.Interface]
    o: stream.Interface

    def __init__(self, payload: ShapeLike, inputs: int) -> None:
        items = stream.Signature(payload)
        super().__init__({"i": In(items).array(inputs), "o": Out(items)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buffer = buffer = SkidBuffer(self.o.payload.shape())
        connect(m, buffer.o, flipped(self.o))
        m.d.comb += buffer.i.payload.eq(self.i[0].payload)
        for source in self.i:
            m.d.comb += source.ready.eq(buffer.i.ready)
            with m.If(source.valid):
                m.d.comb += [buffer.i.valid.eq(1), buffer.i.payload.eq(source.payload)]
        return m
