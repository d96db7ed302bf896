"""The memory of the neurons' records, which the modes share."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import masked, register
from ni1000.hdl.contents import Contents
from ni1000.spec.config import Config


class Records(wiring.Component):
    """A record for each neuron. ``o`` has those of the slot ``row``, ``latency`` cycles later.

    ``append`` writes the ``free`` neuron's, and ``stored`` pulses as it does, so that no reset can
    part the two. ``update`` rewrites others, in any other cycle.
    """

    free: View
    append: stream.Interface
    stored: Signal
    update: View
    row: Signal
    o: View

    latency = BankedMemory.latency

    def __init__(self, config: Config, contents: Contents) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "free": In(layouts.place(config)),
                "append": In(layouts.flow(layouts.record_bits(config))),
                "stored": Out(1),
                "update": In(layouts.record_write(config)),
                "row": In(layouts.index(config.slots)),
                "o": Out(layouts.records(config)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, append, width = self._config, self.append, self._config.hidden_per_cycle
        m.submodules.memory = memory = BankedMemory(
            layouts.record_bits(config), width, config.slots, self._contents.records
        )
        row, data = self.free.neuron[exact_log2(width) :], append.payload.replicate(width)
        if config.has_prototypes:
            row = Mux(append.valid, row, self.update.row)
            data = Mux(append.valid, data, self.update.data)
        banks = Signal(width)
        bank = layouts.one_hot(self.free.neuron, width)
        m.d.sync += [banks.eq(masked(bank, append.valid) | self.update.banks)]
        m.d.sync += self.stored.eq(append.valid)
        m.d.comb += [
            memory.write.banks.eq(banks),
            memory.write.row.eq(register(m, row, "write_row", self.row.shape())),
            memory.write.data.eq(register(m, data, "write_data")),
            memory.row.eq(self.row),
            self.o.eq(memory.o),
        ]
        return m
