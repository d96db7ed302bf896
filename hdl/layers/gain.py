"""A hidden unit's gain and bias."""

from amaranth import Module, Shape, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.narrow import Narrow
from ni1000.hdl.blocks.pipeline import delay, register
from ni1000.spec import formats
from ni1000.spec.image_layout import HIDDEN_UNIT


class ApplyGain(wiring.Component):
    """``bias + (gain * narrow(squares << PRESHIFT, shift) >> GAIN.fraction)``.

    The output is wide enough for any result, so only ``narrow`` saturates.
    """

    squares: Signal  # a neuron's `plus**2 - minus**2`; it takes one in every cycle
    neuron: View  # that neuron's gain, shift and bias, in the same cycle
    # the sigmoid's argument, with `SIGMOID_INPUT`'s fraction bits, `latency` cycles later
    o: Signal

    latency = Narrow.latency + 2

    def __init__(self, squares: Shape) -> None:
        product_bits = formats.NARROWED.bits + formats.GAIN.bits - formats.GAIN.fraction
        super().__init__(
            {
                "squares": In(squares),
                "neuron": In(layouts.word(HIDDEN_UNIT)),
                "o": Out(signed(max(product_bits, formats.BIAS.bits) + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scaled = self.squares.shift_left(formats.PRESHIFT)
        m.submodules.narrow = narrow = Narrow(scaled.shape(), formats.SHIFT, formats.NARROWED)
        gain = delay(m, self.neuron.gain, narrow.latency, "gain")
        bias = delay(m, self.neuron.bias, narrow.latency + 1, "bias")
        product = register(m, (gain * narrow.o).shift_right(formats.GAIN.fraction), "product")
        m.d.comb += [
            narrow.i.eq(scaled),
            narrow.shift.eq(self.neuron.shift),
            self.o.eq(register(m, bias + product, "z")),
        ]
        return m
