"""A rate limiter."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Pace(wiring.Component):
    """Keeps events at least ``period`` cycles apart."""

    take: Signal  # pulses for each event; one that comes early starts the wait again
    available: Signal  # high after a reset, and again `period` cycles after each `take`

    def __init__(self, period: int) -> None:
        self._period = period
        super().__init__({"take": In(1), "available": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wait = Signal(range(-1, self._period), init=-1)
        with m.If(self.take):
            m.d.sync += wait.eq(self._period - 2)
        with m.Elif(~self.available):
            m.d.sync += wait.eq(wait - 1)
        m.d.comb += self.available.eq(wait[-1])
        return m
