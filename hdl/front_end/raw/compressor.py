"""The compression of tails, which also gives a level's logarithm."""

from collections.abc import Collection

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import add_with_carry, delay, register
from ni1000.spec.front_end import LOG, RAW, SOURCE

STEPS = ((16, 8), (4, 2, 1))  # the shifts that bring a size's highest 1 to the top, in each cycle


class Compressor(wiring.Component):
    """The golden model's ``compress(i - centre, knee)``, or ``i`` itself for a negative knee."""

    i: Signal  # a raw value or a level; it takes one in every cycle
    source: View  # its centre and knee, in the same cycle. A level's centre must be 0
    o: Signal  # `latency` cycles later

    latency = 5

    def __init__(self, value: Shape, knees: Collection[int]) -> None:
        self._knees = knees
        super().__init__(
            {"i": In(value), "source": In(layouts.word(SOURCE)), "o": Out(layouts.number(LOG))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        knee, knees = register(m, self.source.knee, "knee"), self._knees
        width = max(len(self.i), RAW.bits + 1)
        difference = register(m, self.i - self.source.centre, "difference", signed(width))
        size_bits = max(width - 1, max(knees)) + 1
        negative = difference[-1]
        power = Cat(self.source.knee == n if n in knees else 0 for n in range(max(knees) + 1))
        power = register(m, power, "power")
        inverse = difference[:-1] ^ negative.replicate(len(difference) - 1)
        size = add_with_carry(inverse, power, negative)  # |difference| + 2**knee
        size = register(m, size[:size_bits], "size")
        zeros: Value = Const(0, 0)
        for cycle, steps in enumerate(STEPS):
            for step in steps:
                is_zero = ~size[-step:].any()
                size, zeros = _normalise(size, step, is_zero), Cat(is_zero, zeros)
            size, zeros = register(m, size, f"size_{cycle}"), register(m, zeros, f"zeros_{cycle}")

        highest = delay(m, (size_bits - 1 - knee[:-1])[: len(zeros)], 3, "highest")
        log = Cat(size[-1 - LOG.fraction : -1], (highest - zeros)[: len(zeros)])
        negative, linear = delay(m, negative, 3, "negative"), delay(m, knee[-1], 3, "linear")
        plain = delay(m, self.i[: LOG.bits], 4, "plain")
        chosen = Mux(linear, plain, log ^ negative.replicate(LOG.bits))
        m.d.comb += self.o.eq(register(m, (chosen + (negative & ~linear))[: LOG.bits], "value"))
        return m


def _normalise(size: Value, step: int, is_zero: Value) -> Value:
    """Shift left if the top bits are zero. Keep only the bits that can still reach the result."""
    return Mux(is_zero, Cat(Const(0, step), size[:-step]), size)[-(LOG.fraction + step) :]
