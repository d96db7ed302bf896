"""Shifting and saturating."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.layouts import number
from ni1000.spec.formats import Format

FINE_BITS = 3


def saturate(value: Value, bits: int) -> Value:
    """The signed number of at most ``bits`` bits that is nearest to a signed ``value``."""
    if len(value) <= bits:
        return value
    top, sign = value[bits - 1 :], value[-1]
    limit = Cat((~sign).replicate(bits - 1), sign)
    return Mux(top.all() | ~top.any(), value[:bits], limit).as_signed()


class Narrow(wiring.Component):
    """``saturate(i >> shift)``, rounded towards minus infinity, ``latency`` cycles later.

    It shifts by whole bytes, saturates, and shifts by the rest, which keeps the second shifter
    narrow. Saturating early changes nothing: that value would saturate at the end as well.
    """

    i: Signal
    shift: Signal
    o: Signal

    latency = 3

    def __init__(self, source: Shape, shift: Format, into: Format) -> None:
        super().__init__({"i": In(source), "shift": In(number(shift)), "o": Out(number(into))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fine_bits = len(self.o) + (1 << FINE_BITS) - 1
        fine_shift = register(m, self.shift[:FINE_BITS], "fine_shift")
        coarse = self.i >> (self.shift[FINE_BITS:] << FINE_BITS)
        coarse = register(m, saturate(coarse, fine_bits), "coarse", signed(fine_bits))
        fine = register(m, coarse >> fine_shift, "fine")
        m.d.comb += self.o.eq(register(m, saturate(fine, len(self.o)), "saturated"))
        return m
