"""The filters' numerator, which is the same for every band of a channel."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import LUT_RAM, ram, register
from ni1000.hdl.front_end.raw.payloads import CHANGE, MAX_CHANNELS, RAW_VALUE, Sizes
from ni1000.spec.front_end import RAW


class Changes(wiring.Component):
    """``x[n] - x[n-2]`` for each channel, with the reading's place in its frame and recording.

    A reset begins a recording. Before that, each channel is taken to have held its first value.
    """

    header: View  # gives the length of a frame
    i: stream.Interface  # the raw values
    o: stream.Interface  # their changes, a cycle later; it holds one

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "header": In(sizes.header),
                "i": In(stream.Signature(RAW_VALUE)),
                "o": Out(stream.Signature(CHANGE)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, new = self._sizes, self.i.payload
        channel = Signal(layouts.index(min(sizes.most["last_channel"] + 1, MAX_CHANNELS)))
        style = LUT_RAM if sizes.config.save_rams else None
        m.submodules.earlier = earlier = ram(layouts.number(RAW), 2 << len(channel), style=style)
        write, read = earlier.write_port(), earlier.read_port()
        out = layouts.signal(CHANGE, "out", reset_less=True)
        age, parity, begins = Signal(2), Signal(), Signal(init=1)
        reading = Signal.like(self.header.last_reading)
        ends = register(m, reading == self.header.last_reading, "ends")

        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(write.en):
            m.d.sync += [
                self.o.valid.eq(1),
                out.change.eq(Mux(age[0], new.data - read.data, 0)),
                out.age.eq(age),
                out.parity.eq(parity),
                out.begins_frame.eq(begins),
                out.last.eq(new.last),
                out.ends_frame.eq(new.last & ends),
                channel.eq(Mux(new.last, 0, channel + 1)),
            ]
            with m.If(new.last):
                m.d.sync += [age.eq(age << 1 | 1), parity.eq(~parity), begins.eq(ends)]
                m.d.sync += reading.eq(Mux(ends, 0, reading + 1))
        m.d.comb += [
            self.i.ready.eq(~self.o.valid),
            self.o.payload.eq(out),
            write.en.eq(self.i.valid & self.i.ready),
            write.addr.eq(Cat(parity, channel)),
            write.data.eq(new.data),
            read.addr.eq(Cat(parity & age[1], channel)),
        ]
        return m
