"""The difference of squares in Eq. 9."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.fabric.payloads import distances_layout
from ni1000.spec.config import Config


class Squarer(wiring.Component):
    """``plus**2 - minus**2``, exactly, as ``(plus + minus) * (plus - minus)``.

    The sum is ``2 * sum(max(|w|, |x|))``, so both factors are even. Multiplying their halves saves
    a bit on each, and one 18-bit multiplier is then enough for every preset. In a core that has
    products of one distance, ``plus`` may be the neuron's norm, so the factors stay whole.
    """

    i: View  # a pair in every cycle; both must be distances of one neuron from one input
    o: Signal  # the difference of their squares, `latency` cycles later

    latency = 2

    def __init__(self, config: Config) -> None:
        self._norm, self._halves = config.max_norm, not config.one_distance
        largest = (2 * config.max_norm) ** 2
        super().__init__(
            {"i": In(distances_layout(config)), "o": Out(range(-largest, largest + 1))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        plus, minus, most = self.i.plus, self.i.minus, self._norm
        if not self._halves:
            whole_sum = register(m, plus + minus, "whole_sum", range(3 * most + 1))
            gap = register(m, plus - minus, "gap", range(-2 * most, 2 * most + 1))
            m.d.comb += self.o.eq(register(m, whole_sum * gap, "whole", self.o.shape()))
            return m
        half_sum = register(m, (plus + minus) >> 1, "half_sum", range(most + 1))
        half_gap = register(m, (plus - minus) >> 1, "half_gap", range(-most, most + 1))
        quarter = register(m, half_sum * half_gap, "quarter", range(-(most**2), most**2 + 1))
        m.d.comb += self.o.eq(quarter << 2)
        return m
