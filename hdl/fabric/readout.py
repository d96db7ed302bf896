"""From the units' sums to distances."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import masked, register, valid_chain
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.blocks.serialiser import Serialiser
from ni1000.hdl.contents import Contents
from ni1000.spec.config import Config

# The input buffer holds 2 vectors and lets 2 go in 6 cycles at most. They are here in 20 or less.
VECTORS_IN_FLIGHT = 16


class Readout(wiring.Component):
    """``minus = |w| + |x| - 2 agree`` and ``plus = |w| + |x| - 2 differ``, a slot a cycle.

    ``weight_norms`` stores the ``|w|`` of the ``free`` neuron; ``input_norms`` takes each ``|x|``
    before its vector's groups. These must come at least ``group_slots`` cycles apart, each ``lead``
    cycles after a pulse on ``coming``. Each cluster's sums must follow those of the one before by a
    cycle, and ``valid`` comes with the first. A slot leaves 2 cycles after its sums.
    """

    shape: View
    free: View
    weight_norms: stream.Interface
    i: stream.Interface
    input_norms: stream.Interface
    coming: Signal
    o: stream.Interface

    lead = BankedMemory.latency + 1

    def __init__(self, config: Config, contents: Contents) -> None:
        self._config, self._contents = config, contents
        overlaps = layouts.Row(layouts.overlap(config), config.hidden_per_cycle)
        super().__init__(
            {
                "shape": In(layouts.model_shape(config)),
                "free": In(layouts.place(config)),
                "weight_norms": In(layouts.flow(layouts.norm(config))),
                "i": In(layouts.flow(layouts.Row(overlaps, config.group_slots))),
                "input_norms": In(layouts.flow(layouts.norm(config))),
                "coming": In(1),
                "o": Out(layouts.flow(layouts.slot(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, out = self._config, self.o.payload
        width, place_bits = config.hidden_per_cycle, exact_log2(config.hidden_per_cycle)
        m.submodules.norms = norms = BankedMemory(
            layouts.norm(config), width, config.slots, self._contents.norms
        )
        m.submodules.slots = slots = Serialiser(1, config.group_slots, config.slots)
        # Both only count. This one runs ahead, so that the norms are summed in time for each slot.
        m.submodules.ahead = ahead = Serialiser(1, config.group_slots, config.slots)
        m.submodules.inputs = inputs = Queue(layouts.norm(config), VECTORS_IN_FLIGHT)
        wiring.connect(m, wiring.flipped(self.input_norms), inputs.i)
        bank = layouts.one_hot(self.free.neuron, width)
        m.d.comb += [
            norms.write.banks.eq(masked(bank, self.weight_norms.valid)),
            norms.write.row.eq(self.free.neuron[place_bits:]),
            norms.write.data.eq(self.weight_norms.payload.replicate(width)),
        ]

        slot, overlaps = slots.o.payload, self._in_turn(m)
        ends = valid_chain(m, ahead.o.valid & ahead.o.payload.last, norms.latency, "ends")
        neurons = layouts.signal(out.neurons.shape(), "neurons", reset_less=True)
        for n in range(width):
            both_norms = register(m, norms.o[n] + inputs.o.payload, f"both_norms_{n}")
            m.d.sync += neurons[n].eq(self._distances(both_norms, overlaps[n]))
        last_place = self.shape.last_neuron[:place_bits]
        live = Cat(1, *(~slot.last | (last_place >= n) for n in range(1, width)))

        m.d.comb += [
            slots.i.valid.eq(self.i.valid),
            slots.last_index.eq(self.shape.last_neuron[place_bits:]),
            ahead.i.valid.eq(self.coming),
            ahead.last_index.eq(slots.last_index),
            norms.row.eq(ahead.o.payload.index),
            inputs.o.ready.eq(ends[-1]),
            self.o.valid.eq(valid_chain(m, slots.o.valid, 1)),
            out.neurons.eq(neurons),
            out.live.eq(register(m, live, "live")),
            out.index.eq(register(m, slot.index, "index")),
            out.ends_group.eq(register(m, slot.ends_batch, "ends_group")),
            out.last.eq(register(m, slot.last, "last")),
        ]
        return m

    def _in_turn(self, m: Module) -> View:
        """Each cluster's sums, a cycle after they are complete."""
        clusters = self.i.payload
        if len(clusters) == 1:
            return register(m, clusters[0], "overlaps")
        turns = Cat(self.i.valid, valid_chain(m, self.i.valid, len(clusters) - 1, "turns"))
        chosen = (masked(clusters[n].as_value(), turns[n]) for n in range(len(clusters)))
        return register(m, reduce(or_, chosen), "overlaps", clusters[0].shape())

    def _distances(self, both_norms: Value, overlap: View) -> Value:
        bits = layouts.distances(self._config)["minus"].width
        return Cat((both_norms - (sums << 1))[:bits] for sums in (overlap.agree, overlap.differ))
