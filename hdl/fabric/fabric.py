"""The fabric's parts, wired together."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, register, valid_chain
from ni1000.hdl.fabric.cluster import Cluster
from ni1000.hdl.fabric.input_buffer import InputBuffer
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.hdl.fabric.readout import Readout
from ni1000.hdl.fabric.sequencer import Sequencer
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.fabric.weight_reader import WeightReader
from ni1000.hdl.front_end.payloads import vector_chunk_layout
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.store.payloads import layer_layout, norms_port, weights_port
from ni1000.hdl.store.weights import WeightStore
from ni1000.spec.config import Config
from ni1000.spec.layer import Layer


class Fabric(wiring.Component):
    """``sum(|w - x|)`` and ``sum(|w + x|)`` for each input vector and each neuron, in order.

    It reads the weight store but never writes it, and does not depend on the kind of model. Its
    output cannot stall, so a group starts only when the consumer has ``room`` for the results.
    docs/architecture.md#glossary defines chunk, group and slot.
    """

    layer: View  # what to compute; change it only between vectors, or just before a reset
    i: stream.Interface  # the chunks of each input vector
    vacant: Signal  # the input buffer has room for a vector
    reserve: Signal  # takes that room, no later than the vector's last chunk
    weights: Sequence[Any]  # reads each cluster's weights from the store
    norms: Any  # reads the weights' norms from the store
    room: Signal  # the consumer can take one more whole group
    claim: Signal  # pulses as a group takes that room
    opens: Signal  # the group that claims next is a vector's first
    o: stream.Interface  # the distances, a slot a cycle
    # for SAVE: send the stored weights on `read_back`; give it no vectors meanwhile
    reading: Signal
    read_back: stream.Interface  # those weights, one at a time
    one_distance: Signal  # only if the core has that product: the model uses it

    def __init__(self, config: Config, product: Product = CITY_BLOCK) -> None:
        self._config, self._product = config, product
        super().__init__(
            {
                "layer": In(layer_layout(config)),
                "i": In(layouts.flow(vector_chunk_layout(config))),
                "vacant": Out(1),
                "reserve": In(1),
                "weights": Out(weights_port(config)).array(config.group_slots),
                "norms": Out(norms_port(config)),
                "room": In(1),
                "claim": Out(1),
                "opens": Out(1),
                "o": Out(layouts.flow(slot_layout(config))),
                "reading": In(1),
                "read_back": Out(stream.Signature(signed(config.bits))),
                **({"one_distance": In(1)} if config.one_distance else {}),
            }
        )

    @staticmethod
    def cycles(config: Config, layer: Layer) -> int:
        """The cycles for each vector. A group takes its chunks or its slots, whichever is more."""
        return layer.groups(config) * max(layer.chunks(config), config.group_slots)

    @staticmethod
    def last_slot(config: Config, layer: Layer, last_chunk: int, first_room: int) -> int:
        """The cycle in which a vector's last slot leaves an otherwise idle fabric.

        ``last_chunk`` is the cycle in which its last chunk arrives, and ``first_room`` is the first
        cycle in which ``room`` is high.
        """
        filled = last_chunk + InputBuffer.filling_latency
        start = max(filled, first_room + Sequencer.room_latency(config))
        earlier_groups, chunks = layer.groups(config) - 1, layer.chunks(config)
        last_step = start + earlier_groups * max(chunks, config.group_slots) + chunks - 1
        lanes = InputBuffer.latency_for(config) + Unit.latency_for(config) + config.relays
        later_slots = layer.slots(config) - 1 - earlier_groups * config.group_slots
        return last_step + lanes + Readout.latency + later_slots

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.buffer = buffer = InputBuffer(config)
        m.submodules.sequencer = sequencer = Sequencer(config)
        m.submodules.readout = readout = Readout(config, self._product.combine)
        clusters = [Cluster(config, self._product.unit) for _ in range(config.group_slots)]

        step = sequencer.o.payload
        row, latency = step.row, buffer.latency + clusters[0].latency
        if config.learns:
            row = self._read_back(m, buffer, clusters, row, latency)
        # The weights and the input's chunk must reach the lanes together.
        wait = buffer.latency - WeightStore.latency - config.relays
        row = delay(m, (self.layer.first_row + row)[: len(row)], wait, "row")
        x, first = buffer.o, delay(m, step.first, buffer.latency, "first")
        # Each cluster works a cycle after the one before, so no net has to cross the whole fabric.
        for n, (cluster, weights) in enumerate(zip(clusters, self.weights, strict=True)):
            m.submodules[f"cluster_{n}"] = cluster
            m.d.comb += [weights.row.eq(row), cluster.w.eq(weights.data)]
            m.d.comb += [cluster.x.eq(x), cluster.first.eq(first)]
            m.d.comb += readout.i.payload[n].eq(cluster.o)
            if cluster is not clusters[-1]:
                row, x = register(m, row, f"row_after_{n}"), register(m, x, f"x_after_{n}")
                first = register(m, first, f"first_after_{n}")

        connect(m, flipped(self.i), buffer.i)
        connect(m, readout.norms, flipped(self.norms))
        connect(m, readout.o, flipped(self.o))
        summed = valid_chain(m, sequencer.o.valid & step.last, latency)
        m.d.comb += [
            sequencer.layer.eq(self.layer),
            readout.layer.eq(self.layer),
            self.vacant.eq(buffer.room),
            buffer.reserve.eq(self.reserve),
            sequencer.filled.eq(buffer.filled),
            buffer.release.eq(sequencer.release),
            buffer.chunk.eq(step.chunk),
            sequencer.room.eq(self.room),
            self.claim.eq(sequencer.claim),
            self.opens.eq(sequencer.opens),
            readout.input_norms.valid.eq(self.i.valid & self.i.payload.last),
            readout.input_norms.payload.eq(self.i.payload.norm),
            readout.i.valid.eq(summed[-1]),
            readout.coming.eq(summed[-1 - readout.lead]),
        ]
        if config.layers:
            m.d.comb += readout.position.eq(self.i.payload.position)
        if config.one_distance:
            m.d.comb += readout.one_distance.eq(register(m, self.one_distance, "one_distance"))
        return m

    def _read_back(
        self, m: Module, buffer: InputBuffer, clusters: list[Cluster], row: Value, latency: int
    ) -> Value:
        """Add the ``WeightReader``. Return its row while ``reading``, and otherwise ``row``."""
        config, skew = self._config, len(clusters) - 1
        reader = WeightReader(config, latency + skew)
        # With layers, `reading` falls between them, and each starts again from its first neuron.
        m.submodules.reader = ResetInserter(~self.reading)(reader) if config.layers else reader
        connect(m, reader.o, flipped(self.read_back))
        m.d.comb += [reader.layer.eq(self.layer), reader.enable.eq(self.reading)]
        m.d.comb += buffer.probe.eq(reader.probe)
        for unit in range(config.units):
            number, place = divmod(unit, config.hidden_per_cycle)
            magnitude = clusters[number].o[place].agree[: config.bits - 1]
            m.d.comb += reader.sums[unit].eq(delay(m, magnitude, skew - number, f"read_{unit}"))
        return Mux(self.reading, reader.row, row)
