"""The weight memory."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.banked_memory import BankedMemory
from ni1000.hdl.blocks.pipeline import delay, masked, register
from ni1000.hdl.front_end.payloads import chunk_layout, norm_range, vector_chunk_layout
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.payloads import layer_layout, norms_port, place_layout, weights_port
from ni1000.spec.config import Config


class WeightStore(wiring.Component):
    """Holds each neuron's vector and its norm. docs/architecture.md draws the memory map.

    Neuron ``n`` belongs to unit ``n % units``, and its chunks are in consecutive rows. Each
    cluster of units has a memory of its own, so that it can be placed beside its lanes. Every
    read takes ``latency`` cycles. A reset drops a vector that is half written, and keeps the rest.
    """

    free: View  # where the next vector goes; steady from 2 cycles before it until its last chunk
    i: stream.Interface  # the chunks of that vector
    weights: Sequence[Any]  # a read port for each cluster
    norms: Any  # the read port of the norms
    layer: View  # only with layers: `free` counts neurons from this layer's first slot

    latency = BankedMemory.latency

    def __init__(self, config: Config, contents: Contents = EMPTY) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "free": In(place_layout(config)),
                "i": In(layouts.flow(vector_chunk_layout(config))),
                "weights": In(weights_port(config)).array(config.group_slots),
                "norms": In(norms_port(config)),
                **({"layer": In(layer_layout(config))} if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._weights(m)
        self._norms(m)
        return m

    def _weights(self, m: Module) -> None:
        config, chunk, count = self._config, self.i.payload, self._config.hidden_per_cycle
        row, begun = Signal(layouts.index(config.weight_rows)), Signal()
        with m.If(self.i.valid):
            m.d.sync += [begun.eq(~chunk.last), row.eq(row + 1)]
        with m.Elif(~begun):
            m.d.sync += row.eq(self.free.row)
        unit = register(m, layouts.one_hot(self.free.neuron, config.units), "bank")
        write = {"banks": masked(unit, self.i.valid), "row": row, "data": chunk.data.as_value()}

        bits = Shape.cast(chunk_layout(config)).width * count
        for n, port in enumerate(self.weights):
            share = [(whole >> n * bits) % (1 << bits) for whole in self._contents.weights]
            memory = BankedMemory(
                chunk_layout(config), count, config.weight_rows, share, config.split_memories
            )
            m.submodules[f"cluster_{n}"] = memory
            # With relays, a write passes from each cluster to the next through a register.
            write = {k: delay(m, v, config.relays, f"write_{k}_{n}") for k, v in write.items()}
            m.d.comb += [
                memory.write.banks.eq(write["banks"].word_select(n, count)),
                memory.write.row.eq(write["row"]),
                memory.write.data.eq(write["data"].replicate(count)),
                memory.row.eq(port.row),
                port.data.eq(memory.o),
            ]

    def _norms(self, m: Module) -> None:
        config, chunk, count = self._config, self.i.payload, self._config.hidden_per_cycle
        memory = BankedMemory(
            norm_range(config), count, config.slots, self._contents.norms, config.split_memories
        )
        m.submodules.norms = memory
        bank = layouts.one_hot(self.free.neuron, count)
        row = self.free.neuron[exact_log2(count) :]
        if config.layers:
            row = register(m, self.layer.first_slot + row, "slot")
        m.d.comb += [
            memory.write.banks.eq(masked(bank, self.i.valid & chunk.last)),
            memory.write.row.eq(row),
            memory.write.data.eq(chunk.norm.replicate(count)),
            memory.row.eq(self.norms.row),
            self.norms.data.eq(memory.o),
        ]
