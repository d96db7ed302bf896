"""Activations as the next layer's inputs."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.front_end.payloads import value_layout
from ni1000.spec import formats
from ni1000.spec.config import Config


class ToLanes(wiring.Component):
    """``max((i - ACTIVATION_MIDDLE) >> (8 - bits), -largest)``, in sign and magnitude.

    ``bits`` is the model's, which may be fewer than the core's.
    """

    largest: Signal  # the model's largest magnitude, `2**(bits - 1) - 1`; hold it steady
    i: Signal  # an activation; it takes one in every cycle
    o: View  # `latency` cycles later

    latency = 2

    def __init__(self, config: Config) -> None:
        self._bits = config.bits
        super().__init__(
            {
                "largest": In(config.bits - 1),
                "i": In(layouts.number(formats.SIGMOID_OUTPUT)),
                "o": Out(value_layout(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        is_negative = ~self.i[-1]
        # For a negative value, this is the magnitude less one.
        whole = self.i[:-1] ^ is_negative.replicate(len(self.i) - 1)
        top = whole[1 - formats.MIN_BITS :]
        for bits in range(formats.MIN_BITS + 1, self._bits + 1):
            top = Mux(self.largest[bits - 2], whole[1 - bits :], top)
        top, negative = register(m, top, "top"), register(m, is_negative, "negative")
        magnitude = (top + (negative & (top != self.largest)))[: len(top)]
        m.d.comb += self.o.eq(register(m, Cat(magnitude, negative), "value"))
        return m
