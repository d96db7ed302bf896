"""The fabric's parts, wired together."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, register, valid_chain
from ni1000.hdl.fabric.cluster import Cluster
from ni1000.hdl.fabric.dealer import Dealer
from ni1000.hdl.fabric.drain import Drain
from ni1000.hdl.fabric.input_buffer import InputBuffer
from ni1000.hdl.fabric.payloads import slot_layout
from ni1000.hdl.fabric.readout import Readout
from ni1000.hdl.fabric.reorder import Reorder
from ni1000.hdl.fabric.sequencer import Sequencer
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.fabric.weight_reader import WeightReader
from ni1000.hdl.front_end.payloads import vector_chunk_layout
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.store.payloads import layer_layout, norms_port, weights_port
from ni1000.hdl.store.weights import WeightStore
from ni1000.spec.config import Config
from ni1000.spec.layer import Layer
from ni1000.spec.shape import Shape


class Fabric(wiring.Component):
    """``sum(|w - x|)`` and ``sum(|w + x|)`` for each input vector and each neuron, in order.

    It reads the weight store but never writes it, and does not depend on the kind of model. Its
    output cannot stall, so a group starts only when the consumer has ``room`` for the results.
    With several ``samples``, a ``Dealer`` and a ``Reorder`` let a batch of vectors share the lanes'
    weights. docs/architecture.md#glossary defines batch, chunk, group and slot.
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
    next_index: Signal  # the `index` of the slot that leaves in the next cycle
    # For SAVE: send the stored weights on `read_back`; give it no vectors meanwhile
    reading: Signal
    read_back: stream.Interface  # those weights, one at a time
    needs_plus: Signal  # the model needs `sum(|w + x|)`; change it only just before a reset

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
                "next_index": Out(layouts.index(config.slots)),
                "reading": In(1),
                "read_back": Out(stream.Signature(signed(config.bits))),
                "needs_plus": In(1, init=1),
            }
        )

    @staticmethod
    def batch_cycles(config: Config, layer: Layer) -> int:
        """The lanes' cycles for a batch. A group takes the longer of its chunks and its drain."""
        return layer.groups(config) * max(layer.chunks(config), config.drain_cycles)

    @staticmethod
    def batch_size(config: Config, shape: Shape) -> int:
        """The most vectors that share a weight read. With Eq. 9, each takes two columns."""
        return max(config.samples >> shape.needs_plus, 1)

    @classmethod
    def cycles(cls, config: Config, shape: Shape) -> int:
        """The cycles for each vector of a head's neurons, in whole batches."""
        return cls.batch_cycles(config, shape.layer) // cls.batch_size(config, shape)

    @staticmethod
    def to_drain(config: Config) -> int:
        """From a group's last step to its first slot's leaving the ``Drain``."""
        lanes = InputBuffer.latency_for(config) + Unit.latency_for(config) + config.relays
        return lanes + Drain.latency

    @classmethod
    def last_slot(cls, config: Config, layer: Layer, last_chunk: int, first_room: int) -> int:
        """The cycle in which a vector's last slot leaves an otherwise idle fabric.

        ``last_chunk`` is the cycle in which its last chunk arrives, and ``first_room`` is the first
        cycle in which ``room`` is high.
        """
        start = last_chunk + InputBuffer.filling_latency
        room = first_room + Sequencer.room_latency(config.group_slots)
        earlier_groups, chunks = layer.groups(config) - 1, layer.chunks(config)
        to_last = earlier_groups * max(chunks, config.drain_cycles) + chunks - 1
        if config.samples == 1:
            summed = max(start, room) + to_last + cls.to_drain(config)
        else:
            kept = start + to_last + cls.to_drain(config) + Reorder.filling_latency_for(config)
            summed = max(kept, room + earlier_groups * config.group_slots)
            summed += Reorder.latency_for(config)
        later_slots = layer.slots(config) - 1 - earlier_groups * config.group_slots
        return summed + Readout.latency + later_slots

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, is_shared = self._config, self._config.samples > 1
        m.submodules.buffer = buffer = (Dealer if is_shared else InputBuffer)(config)
        m.submodules.sequencer = sequencer = Sequencer(config, config.drain_cycles)
        clusters = [Cluster(config, self._product.unit) for _ in range(config.group_slots)]
        m.submodules.drain = drain = Drain(config, clusters[0].o[0].shape())

        step = sequencer.o.payload
        row, latency = step.row, buffer.latency + clusters[0].latency
        if config.learns:
            row = self._read_back(m, buffer.probe, clusters, row, latency)
        # The weights and the input's chunk must reach the lanes together.
        wait = buffer.latency - WeightStore.latency - config.relays
        row = delay(m, (self.layer.first_row + row)[: len(row)], wait, "row")
        x, first = buffer.o, delay(m, step.first, buffer.latency, "first")
        # Each cluster works a cycle after the one before, so no net has to cross the whole fabric.
        for n, (cluster, weights) in enumerate(zip(clusters, self.weights, strict=True)):
            m.submodules[f"cluster_{n}"] = cluster
            m.d.comb += [weights.row.eq(row), cluster.w.eq(weights.data)]
            m.d.comb += [cluster.x.eq(x), cluster.first.eq(first), drain.sums[n].eq(cluster.o)]
            if cluster is not clusters[-1]:
                row, x = register(m, row, f"row_after_{n}"), register(m, x, f"x_after_{n}")
                first = register(m, first, f"first_after_{n}")

        connect(m, flipped(self.i), buffer.i)
        summed = valid_chain(m, sequencer.o.valid & step.last, latency)
        m.d.comb += [
            sequencer.layer.eq(self.layer),
            self.vacant.eq(buffer.room),
            buffer.reserve.eq(self.reserve),
            sequencer.filled.eq(buffer.filled),
            buffer.release.eq(sequencer.release),
            buffer.chunk.eq(step.chunk),
            drain.summed.eq(summed[-1]),
        ]
        if isinstance(buffer, Dealer):
            reorder = self._reorder(m, buffer, sequencer, clusters[0].sums)
            connect(m, drain.o, reorder.i)
            wait = Reorder.latency_for(config) - Readout.lead
            coming = valid_chain(m, reorder.start, wait, "coming")[-1] if wait else reorder.start
            self._read_out(m, reorder, coming, reorder.o)
        else:
            self._read_out(m, sequencer, summed[drain.latency - 1 - Readout.lead], drain.o.payload)
        return m

    def _reorder(
        self, m: Module, dealer: Dealer, sequencer: Sequencer, sums: StructLayout
    ) -> Reorder:
        """Add the ``Reorder``, which takes the consumer's place as the lanes see it."""
        mirrors = self._config.has_plus and self._product.mirrors
        m.submodules.reorder = reorder = Reorder(self._config, sums, mirrors)
        if mirrors:
            mirrored = register(m, self.needs_plus, "mirrored")
            m.d.comb += [block.mirrored.eq(mirrored) for block in (dealer, reorder)]
        to_claim = Sequencer.room_latency(self._config.drain_cycles)
        m.d.comb += [
            dealer.opening.eq(sequencer.opening),
            reorder.batches.valid.eq(sequencer.claim & sequencer.opens),
            reorder.batches.payload.eq(delay(m, dealer.batch, to_claim, "batch")),
            reorder.layer.eq(self.layer),
            reorder.reserve.eq(sequencer.claim),
            sequencer.room.eq(reorder.vacant),
        ]
        return reorder

    def _read_out(self, m: Module, source: Sequencer | Reorder, coming: Value, sums: View) -> None:
        """Add the ``Readout``. The ``source`` of its groups books the consumer's room for them."""
        config = self._config
        m.submodules.readout = readout = Readout(config, sums.shape(), self._product.combine)
        connect(m, readout.norms, flipped(self.norms))
        connect(m, readout.o, flipped(self.o))
        m.d.comb += [
            source.room.eq(self.room),
            self.claim.eq(source.claim),
            self.opens.eq(source.opens),
            self.next_index.eq(readout.next_index),
            readout.layer.eq(self.layer),
            readout.input_norms.valid.eq(self.i.valid & self.i.payload.last),
            readout.input_norms.payload.eq(self.i.payload.norm),
            readout.coming.eq(coming),
            readout.sums.eq(sums),
        ]
        if config.layers:
            m.d.comb += readout.position.eq(self.i.payload.position)
        if config.one_distance:
            is_one = register(m, ~self.needs_plus, "one_distance") if config.has_plus else 1
            m.d.comb += readout.one_distance.eq(is_one)

    def _read_back(
        self, m: Module, probe: View, clusters: list[Cluster], row: Value, latency: int
    ) -> Value:
        """Add the ``WeightReader``. Return its row while ``reading``, and otherwise ``row``."""
        config, skew = self._config, len(clusters) - 1
        reader = WeightReader(config, latency + skew)
        # With layers, `reading` falls between them, and each starts again from its first neuron.
        m.submodules.reader = ResetInserter(~self.reading)(reader) if config.layers else reader
        connect(m, reader.o, flipped(self.read_back))
        m.d.comb += [reader.layer.eq(self.layer), reader.enable.eq(self.reading)]
        m.d.comb += probe.eq(reader.probe)
        for unit in range(config.units):
            number, place = divmod(unit, config.hidden_per_cycle)
            magnitude = clusters[number].o[0][place].agree[: config.bits - 1]
            m.d.comb += reader.sums[unit].eq(delay(m, magnitude, skew - number, f"read_{unit}"))
        return Mux(self.reading, reader.row, row)
