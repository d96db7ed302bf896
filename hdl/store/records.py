"""The memory of the neurons' records, which the families share."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory, Geometry
from ni1000.hdl.blocks.pipeline import delay, masked, register
from ni1000.hdl.blocks.shared_memory import SharedMemory
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.payloads import (
    layer_layout,
    output_memory,
    place_layout,
    record_bits,
    record_write_layout,
    records_layout,
    shared_record_bits,
)
from ni1000.spec.config import Config


class Records(wiring.Component):
    """A record for each neuron: all of its fields except its weights.

    Writing a new record is what adds a neuron to the model. Use only one of ``loaded``, ``learned``
    and ``update`` in a cycle.
    """

    layer: View  # `free`, `slot` and `update` count from this layer's first slot
    free: View  # where a new neuron's record goes
    loaded: stream.Interface  # a new neuron's record, from the loader
    learned: stream.Interface  # the same, from a head
    stored: Signal  # pulses in the same cycle as that write, so a reset cannot separate the two
    update: View  # new records for neurons that exist, from a head
    slot: Signal  # the slot to read
    o: View  # its records, `latency` cycles and the core's `relays` later
    # Only if the output layer's weights share a memory with the records' top bits:
    output_memory: Any  # the output layer's ports of that memory
    has_output_layer: Signal  # the model has one, so its records have no top bits

    latency = BankedMemory.latency

    def __init__(self, config: Config, contents: Contents = EMPTY) -> None:
        self._config, self._contents = config, contents
        shared = {"output_memory": In(output_memory(config).port), "has_output_layer": In(1)}
        super().__init__(
            {
                "layer": In(layer_layout(config)),
                "free": In(place_layout(config)),
                "loaded": In(layouts.flow(record_bits(config))),
                "learned": In(layouts.flow(record_bits(config))),
                "stored": Out(1),
                "update": In(record_write_layout(config)),
                "slot": In(layouts.index(config.slots)),
                "o": Out(records_layout(config)),
                **(shared if shared_record_bits(config) else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, count, first = self._config, self._config.hidden_per_cycle, self.layer.first_slot
        whole = Geometry(record_bits(config), count, config.slots, self._contents.records)
        if shared_record_bits(config):
            memory = self._in_two_parts(m, whole)
        else:
            m.submodules.memory = memory = BankedMemory(*whole, config.split_memories)
        appends, row = self.loaded.valid, self.free.neuron[exact_log2(count) :]
        if config.layers:
            row = first + row
        data = self.loaded.payload.replicate(count)
        if config.learns:
            appends |= self.learned.valid
            record = Mux(self.learned.valid, self.learned.payload, self.loaded.payload)
            row = Mux(appends, row, first + self.update.row)
            data = Mux(appends, record.replicate(count), self.update.data)
        banks, bank = Signal(count), layouts.one_hot(self.free.neuron, count)
        m.d.sync += [banks.eq(masked(bank, appends) | self.update.banks), self.stored.eq(appends)]
        m.d.comb += [
            memory.write.banks.eq(banks),
            memory.write.row.eq(register(m, row, "write_row", self.slot.shape())),
            memory.write.data.eq(register(m, data, "write_data")),
            memory.row.eq(first + self.slot),
            self.o.eq(delay(m, memory.o, config.relays, "relay")),
        ]
        return m

    def _in_two_parts(self, m: Module, whole: Geometry) -> Any:
        """The ports of a memory of records whose top bits are in a ``SharedMemory``."""
        config, port = self._config, whole.port.create(path=("whole",))
        low, weights = whole.bits - shared_record_bits(config), self._contents.output_weights
        top = _part(whole._replace(init=()) if weights else whole, low, whole.bits)
        m.submodules.memory = own = BankedMemory(*_part(whole, 0, low), config.split_memories)
        m.submodules.shared = shared = SharedMemory(
            top, output_memory(config, weights), config.split_memories
        )
        wiring.connect(m, wiring.flipped(self.output_memory), shared.second)
        m.d.comb += shared.is_second.eq(register(m, self.has_output_layer, "is_second"))
        for part, bits in ((own, slice(low)), (shared.first, slice(low, None))):
            m.d.comb += [part.write[name].eq(port.write[name]) for name in ("banks", "row")]
            m.d.comb += part.row.eq(port.row)
            for n in range(whole.banks):
                m.d.comb += [
                    part.write.data[n].eq(port.write.data[n][bits]),
                    port.o[n][bits].eq(part.o[n]),
                ]
        return port


def _part(whole: Geometry, low: int, high: int) -> Geometry:
    """The memory of these bits of each item."""
    bits, banks = high - low, range(whole.banks)
    init = [
        sum((row >> n * whole.bits + low) % (1 << bits) << n * bits for n in banks)
        for row in whole.init
    ]
    return Geometry(bits, whole.banks, whole.rows, init)
