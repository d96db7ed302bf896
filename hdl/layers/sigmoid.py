"""The activations: the sigmoid, by look-up, and the rectifier."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.layouts import number
from ni1000.hdl.blocks.narrow import saturate
from ni1000.hdl.blocks.pipeline import register
from ni1000.spec.formats import (
    RECTIFIER_FLOOR,
    RECTIFIER_SHIFT,
    SIGMOID_INPUT,
    SIGMOID_OUTPUT,
    sigmoid_table,
)


def rectifier(m: Module, z: Value, name: str) -> Value:
    """The golden model's ``rectifier``, a cycle later."""
    z = register(m, saturate(z, SIGMOID_INPUT.bits), name, number(SIGMOID_INPUT))
    line = Cat(z[RECTIFIER_SHIFT:-1], ~z[-1])
    return Mux(line.matches(*range(RECTIFIER_FLOOR)), RECTIFIER_FLOOR, line)


class Sigmoid(wiring.Component):
    """Saturates its input to ``SIGMOID_INPUT``, and looks up the sigmoid in a ROM."""

    i: Signal  # signed, with the fraction bits of `SIGMOID_INPUT`; it takes one in every cycle
    o: Signal  # the sigmoid in 256ths, `latency` cycles later

    latency = 3

    def __init__(self, source: Shape) -> None:
        super().__init__({"i": In(source), "o": Out(number(SIGMOID_OUTPUT))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        entries = sigmoid_table().tolist()
        rom: Memory = Memory(shape=self.o.shape(), depth=len(entries), init=entries)
        m.submodules.rom = rom
        read = rom.read_port()
        z = register(m, saturate(self.i, SIGMOID_INPUT.bits), "z", number(SIGMOID_INPUT))
        m.d.comb += [
            read.addr.eq(Cat(z[:-1], ~z[-1])),  # the table starts at the most negative input
            self.o.eq(register(m, read.data, "output")),
        ]
        return m
