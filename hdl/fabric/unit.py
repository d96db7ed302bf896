"""The lanes of one neuron."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks.pipeline import adder_tree, delay, masked, register
from ni1000.hdl.fabric.payloads import sums_layout
from ni1000.hdl.front_end.payloads import chunk_layout
from ni1000.spec.config import Config


def _below_in_gates(a: Value, b: Value) -> Value:
    """``a < b`` in plain logic. For so few bits that is smaller than a carry chain."""
    below: Value = Const(0)
    for n in range(len(a)):
        below = Mux(a[n] == b[n], below, b[n])
    return below


class Unit(wiring.Component):
    """Accumulates the sums that give ``|w - x|`` and ``|w + x|``, with one comparison a lane.

    With ``m = min(|w|, |x|)``, ``|w - x|`` is ``|w| + |x| - 2m`` where the signs agree and
    ``|w| + |x|`` where they differ; for ``|w + x|`` it is the other way round. So the lanes sum
    only ``m``, separately for the two cases, and ``Readout`` adds the norms. A lane of one
    distance has only the first sum, which all but halves it.

    Exact: neither sum can exceed the input's norm, so neither overflows.

    Each ``m`` is masked out of one of the sums, by gates before its registers. A ``compact`` unit
    uses those registers' resets, which saves LUTs but spoils a large fabric's placement. With
    ``save_rams`` the gates follow one register, so that they can share the adders' LUTs.

    ``sums`` replaces the layout of ``o``, for a subclass whose lanes compute something else.
    """

    w: View  # a chunk of one neuron's weights, in sign and magnitude; it takes one in every cycle
    x: View  # the matching chunk of the input vector, in the same cycle
    first: Signal  # with `x`: this chunk starts new sums
    o: View  # the running sums; they include a chunk `latency` cycles after it

    def __init__(
        self, config: Config, compact: bool = False, sums: StructLayout | None = None
    ) -> None:
        self.latency, self._compact = self.latency_for(config), compact
        self._masks_late = config.save_rams and config.sums_both and not compact
        super().__init__(
            {
                "w": In(chunk_layout(config)),
                "x": In(chunk_layout(config)),
                "first": In(1),
                "o": Out(sums or sums_layout(config)),
            }
        )

    @staticmethod
    def latency_for(config: Config) -> int:
        """A cycle for the minimum, one for each level of the adder tree, and one to accumulate."""
        return 1 + exact_log2(config.unit_lanes) + 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sums: dict[str, list[Value]] = {name: [] for name in self.o.shape().members}
        for lane in range(len(self.w)):
            w, x = self.w[lane], self.x[lane]
            smaller = Mux(_below_in_gates(w.magnitude, x.magnitude), w.magnitude, x.magnitude)
            opposed = w.negative ^ x.negative
            if self._masks_late:
                smaller = register(m, smaller, f"smaller_{lane}")
                opposed = register(m, opposed, f"opposed_{lane}")
            for name, terms in sums.items():
                keep = opposed if name == "differ" else ~opposed
                kept = Mux(keep, smaller, 0) if self._compact else masked(smaller, keep)
                terms.append(kept if self._masks_late else register(m, kept, f"{name}_{lane}"))

        keep = delay(m, ~self.first, self.latency - 1, "keep")
        for name, terms in sums.items():
            total = Signal(self.o[name].shape(), name=f"{name}_total", reset_less=True)
            m.d.sync += total.eq(masked(total, keep) + adder_tree(m, terms, f"{name}_sum"))
            m.d.comb += self.o[name].eq(total)
        return m
