"""The activations: the sigmoid, by look-up, and the rectifier."""

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.layouts import number
from ni1000.hdl.blocks.narrow import saturate
from ni1000.hdl.blocks.pipeline import delay, register
from ni1000.spec.config import Config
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


class LogicSigmoid(wiring.Component):
    """The same function with no ROM. It holds only the lower half, as the upper is its mirror."""

    i: Signal  # as for `Sigmoid`
    o: Signal  # the sigmoid in 256ths, `latency` cycles later

    latency = 4

    def __init__(self, source: Shape) -> None:
        super().__init__({"i": In(source), "o": Out(number(SIGMOID_OUTPUT))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        z = register(m, saturate(self.i, SIGMOID_INPUT.bits), "z", number(SIGMOID_INPUT))
        inverse = z[:-1] ^ z[-1].replicate(len(z) - 1)
        depth = register(m, inverse + z[-1], "depth")
        tails = sigmoid_table()[-SIGMOID_INPUT.min :: -1].tolist()
        tails += tails[-1:] * ((1 << len(depth)) - len(tails))
        bits = (_select(depth, [tail >> n & 1 for tail in tails]) for n in range(len(self.o)))
        tail = register(m, Cat(bits), "tail")
        mirrored = Mux(tail == 0, SIGMOID_OUTPUT.max, SIGMOID_OUTPUT.one - tail)
        value = Mux(delay(m, z[-1], 2, "negative"), tail, mirrored)
        m.d.comb += self.o.eq(register(m, value, "output", self.o.shape()))
        return m


def sigmoid_for(config: Config) -> type[Sigmoid] | type[LogicSigmoid]:
    return LogicSigmoid if config.save_rams else Sigmoid


def _select(index: Value, bits: list[int]) -> Value:
    """``bits[index]``, as a tree that stops wherever the bits are all equal."""
    if len(set(bits)) == 1:
        return Const(bits[0], 1)
    half = len(bits) // 2
    return Mux(index[-1], _select(index[:-1], bits[half:]), _select(index[:-1], bits[:half]))
