"""The units whose neurons leave the fabric together, and their weights."""

from collections.abc import Sequence

from amaranth import Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import delay
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.parts import part
from ni1000.spec.config import Config


class Cluster(wiring.Component):
    """The ``number``-th ``hidden_per_cycle`` units, and their share of the rows of ``weights``.

    ``x`` and ``first`` must follow ``row`` by ``lead`` cycles, and ``o`` follows them by
    ``latency``.
    """

    write: View
    row: Signal
    x: View
    first: Signal
    o: View

    def __init__(
        self, config: Config, number: int, weights: Sequence[int], platform: object
    ) -> None:
        chunk, count = layouts.chunk(config), config.hidden_per_cycle
        bits = Shape.cast(chunk).width * count
        share = [(row >> number * bits) % (1 << bits) for row in weights]
        self._memory = BankedMemory(chunk, count, config.weight_rows, share)
        self._units = [part(platform, Unit)(config) for _ in range(count)]
        self._relays = config.relays
        self.lead = BankedMemory.latency + self._relays
        self.latency = self._units[0].latency + self._relays
        super().__init__(
            {
                "write": In(layouts.bank_write(chunk, count, config.weight_rows)),
                "row": In(layouts.index(config.weight_rows)),
                "x": In(chunk),
                "first": In(1),
                "o": Out(layouts.Row(layouts.overlap(config), count)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.memory = memory = self._memory
        m.d.comb += [memory.write.eq(self.write), memory.row.eq(self.row)]
        for n, unit in enumerate(self._units):
            m.submodules[f"unit_{n}"] = unit
            w = delay(m, memory.o[n], self._relays, f"weights_{n}")
            m.d.comb += [unit.w.eq(w), unit.x.eq(self.x), unit.first.eq(self.first)]
            m.d.comb += self.o[n].eq(delay(m, unit.o, self._relays, f"sums_{n}"))
        return m
