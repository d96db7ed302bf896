"""The port for a sensor, which cannot wait."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import valid_chain
from ni1000.hdl.front_end.raw.path import FEED
from ni1000.spec.front_end import RAW


class Inlet(wiring.Component):
    """Passes on an unbroken run of whole readings, so that no window spans a gap.

    After a lost value it lets the earlier windows leave, resets the raw path, and begins a new
    recording with the next whole reading.
    """

    sample_valid: Signal  # a value comes, in this cycle only
    sample_data: Signal  # that value
    sample_last: Signal  # it is its reading's last; if the model disagrees, the value is lost
    sample_room: Signal  # a value can come
    restart: Signal  # ends the recording, after any value of the same cycle
    overrun: Signal  # pulses a cycle after each value that is lost
    enable: Signal  # there is a model with a front end
    feed: Any  # to the raw path

    def __init__(self) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("sample_valid", "sample_last", "restart", "enable")},
                "sample_data": In(layouts.number(RAW)),
                **{name: Out(1) for name in ("sample_room", "overrun")},
                "feed": Out(FEED),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        feed, is_open = self.feed, Signal()
        between = Signal(init=1)  # the next value begins a reading
        begun = Signal()  # the recording has had a value
        is_due = self.sample_valid & self.sample_room & (between | begun)
        m.d.comb += [
            self.sample_room.eq(is_open & feed.room),
            feed.valid.eq(is_due & (self.sample_last == feed.ends_reading)),
            feed.data.eq(self.sample_data),
        ]
        lost = self.sample_valid & ~feed.valid
        m.d.sync += [self.overrun.eq(lost), feed.restart.eq(0)]
        with m.If(self.sample_valid | self.restart):
            m.d.sync += between.eq(self.sample_last | self.restart)
        with m.If(feed.valid):
            m.d.sync += begun.eq(1)

        was_open = valid_chain(m, is_open, 1, "was_open")  # so `feed.busy` may not be up to date
        with m.If(is_open):
            with m.If(~self.enable | (lost & begun) | self.restart):
                m.d.sync += is_open.eq(0)
        with m.Elif(feed.restart):
            m.d.sync += [is_open.eq(1), begun.eq(0)]
        with m.Elif(self.enable & ~was_open & ~feed.busy):
            m.d.sync += feed.restart.eq(1)
        return m
