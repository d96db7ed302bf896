"""The compression of tails, which also gives a level's logarithm."""

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, register
from ni1000.spec.front_end import LEVEL, LOG, MAX_KNEE, SOURCE

SIZE_BITS = LEVEL.bits + 1  # of a difference plus its knee
STEPS = ((16, 8), (4, 2, 1))  # the shifts that bring its highest 1 to the top, in each cycle


class Compressor(wiring.Component):
    """The golden model's ``compress(i - centre, knee)``, or ``i`` itself for a negative knee."""

    i: Signal  # a raw value or a level; it takes one in every cycle
    source: View  # its centre and knee, in the same cycle. A level's centre must be 0
    o: Signal  # `latency` cycles later

    latency = 5

    def __init__(self, value: Shape) -> None:
        super().__init__(
            {"i": In(value), "source": In(layouts.word(SOURCE)), "o": Out(layouts.number(LOG))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        knee = register(m, self.source.knee, "knee")
        difference = register(m, self.i - self.source.centre, "difference")
        negative = difference[-1]
        power = register(m, Cat(self.source.knee == n for n in range(MAX_KNEE + 1)), "power")
        size = Cat(1, difference[:-1] ^ negative.replicate(len(difference) - 1)) + Cat(
            negative, power
        )
        size, zeros = register(m, size[1 : 1 + SIZE_BITS], "size"), Const(0, 0)
        for cycle, steps in enumerate(STEPS):
            for step in steps:
                is_zero = ~size[-step:].any()
                size, zeros = _normalise(size, step, is_zero), Cat(is_zero, zeros)
            size, zeros = register(m, size, f"size_{cycle}"), register(m, zeros, f"zeros_{cycle}")

        highest = delay(m, (SIZE_BITS - 1 - knee[:-1])[: len(zeros)], 3, "highest")
        log = Cat(size[-1 - LOG.fraction : -1], (highest - zeros)[: len(zeros)])
        negative, linear = delay(m, negative, 3, "negative"), delay(m, knee[-1], 3, "linear")
        plain = delay(m, self.i[: LOG.bits], 4, "plain")
        chosen = Mux(linear, plain, log ^ negative.replicate(LOG.bits))
        m.d.comb += self.o.eq(register(m, (chosen + (negative & ~linear))[: LOG.bits], "value"))
        return m


def _normalise(size: Value, step: int, is_zero: Value) -> Value:
    """Shift left if the top bits are zero. Keep only the bits that can still reach the result."""
    return Mux(is_zero, Cat(Const(0, step), size[:-step]), size)[-(LOG.fraction + step) :]
