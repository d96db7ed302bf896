"""The fabric's parts, wired together."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.contents import EMPTY, Contents
from ni1000.hdl.fabric.assembler import Assembler
from ni1000.hdl.fabric.cluster import Cluster
from ni1000.hdl.fabric.input_buffer import InputBuffer
from ni1000.hdl.fabric.readout import Readout
from ni1000.hdl.fabric.sequencer import Sequencer
from ni1000.hdl.fabric.weight_reader import WeightReader
from ni1000.hdl.parts import part
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BITS


class Fabric(wiring.Component):
    """Both city block distances from each input vector to every neuron, in order.

    ``weights`` takes the neurons' vectors and ``inputs`` the samples, as words of signed bytes.
    Reset the fabric before changing from one to the other: the weights stay. A neuron's vector is
    written at the ``free`` place. While ``learning`` so is each sample, unless memory is full, and
    then only one may be under way. While ``reading``, the weights come out on ``read_back``.

    The consumer of ``o`` shows ``room`` when it can take a whole group more, and ``claim`` books
    that room. ``opens`` says that the group is a vector's first.

    A vector takes ``groups * max(chunks, group_slots)`` cycles, counted for the model's shape.
    """

    shape: View
    free: View
    learning: Signal
    reading: Signal
    read_back: stream.Interface
    weights: stream.Interface
    inputs: stream.Interface
    intake: View
    room: Signal
    claim: Signal
    opens: Signal
    o: stream.Interface

    def __init__(self, config: Config, contents: Contents = EMPTY) -> None:
        self._config, self._contents = config, contents
        super().__init__(
            {
                "shape": In(layouts.model_shape(config)),
                "free": In(layouts.place(config)),
                "learning": In(1),
                "reading": In(1),
                "read_back": Out(stream.Signature(signed(config.bits))),
                "weights": In(layouts.flow(WORD_BITS)),
                "inputs": In(stream.Signature(WORD_BITS)),
                "intake": Out(layouts.INTAKE),
                "room": In(1),
                "claim": Out(1),
                "opens": Out(1),
                "o": Out(layouts.flow(layouts.slot(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.assembler = assembler = part(platform, Assembler)(config)
        m.submodules.buffer = buffer = InputBuffer(config)
        m.submodules.sequencer = sequencer = Sequencer(config)
        m.submodules.readout = readout = part(platform, Readout)(config, self._contents)
        clusters = [
            Cluster(config, n, self._contents.weights, platform) for n in range(config.group_slots)
        ]
        m.d.comb += [block.shape.eq(self.shape) for block in (assembler, sequencer, readout)]

        loading, chunk = Signal(), assembler.o.payload
        input_word = self.inputs.valid & self.inputs.ready
        with m.If(self.weights.valid):
            m.d.sync += loading.eq(1)
        keeps = register(m, loading | (self.learning & ~self.free.full), "keeps")
        stores = assembler.o.valid & keeps
        self._store(m, clusters, stores, chunk)
        m.d.comb += [
            self.inputs.ready.eq(buffer.room),
            buffer.reserve.eq(input_word & assembler.ends),
            assembler.i.valid.eq(self.weights.valid | input_word),
            assembler.i.payload.eq(
                Mux(self.weights.valid, self.weights.payload, self.inputs.payload)
            ),
            buffer.i.valid.eq(assembler.o.valid & ~loading),
            buffer.i.payload.eq(chunk),
            readout.free.eq(self.free),
            readout.weight_norms.valid.eq(stores & chunk.last),
            readout.weight_norms.payload.eq(chunk.norm),
            readout.input_norms.valid.eq(self.intake.accepted),
            readout.input_norms.payload.eq(chunk.norm),
            self.intake.accepted.eq(buffer.i.valid & chunk.last),
            self.intake.ends.eq(assembler.ends),
            self.intake.partial.eq(assembler.partial),
            self.intake.busy.eq(assembler.busy),
            self.intake.illegal.eq(assembler.illegal),
        ]

        step = sequencer.o.payload
        row, latency = step.row, buffer.latency + clusters[0].latency
        if config.has_prototypes:
            row = self._read_back(m, buffer, clusters, row, latency)
        # Each cluster works a cycle after the one before, so no net has to cross the whole fabric.
        row = delay(m, row, buffer.latency - clusters[0].lead, "row")
        x, first = buffer.o, delay(m, step.first, buffer.latency, "first")
        for n, cluster in enumerate(clusters):
            m.submodules[f"cluster_{n}"] = cluster
            m.d.comb += [cluster.row.eq(row), cluster.x.eq(x), cluster.first.eq(first)]
            m.d.comb += readout.i.payload[n].eq(cluster.o)
            if cluster is not clusters[-1]:
                row, x = register(m, row, f"row_after_{n}"), register(m, x, f"x_after_{n}")
                first = register(m, first, f"first_after_{n}")
        summed = valid_chain(m, sequencer.o.valid & step.last, latency)
        m.d.comb += [
            sequencer.filled.eq(buffer.filled),
            buffer.release.eq(sequencer.release),
            sequencer.room.eq(self.room),
            self.claim.eq(sequencer.claim),
            self.opens.eq(sequencer.opens),
            buffer.chunk.eq(step.chunk),
            readout.i.valid.eq(summed[-1]),
            readout.coming.eq(summed[-1 - readout.lead]),
        ]
        wiring.connect(m, readout.o, wiring.flipped(self.o))
        return m

    def _store(self, m: Module, clusters: list[Cluster], valid: Value, chunk: View) -> None:
        """Write a vector's chunks into consecutive rows of the free place."""
        units, row, begun = self._config.units, Signal.like(clusters[0].row), Signal()
        with m.If(valid):
            m.d.sync += [begun.eq(~chunk.last), row.eq(row + 1)]
        with m.Elif(~begun):
            m.d.sync += row.eq(self.free.row)
        banks = masked(register(m, layouts.one_hot(self.free.neuron, units), "bank"), valid)
        passed = {"banks": banks, "row": row, "data": chunk.data.as_value()}
        for n, cluster in enumerate(clusters):
            write = cluster.write
            passed = {
                name: delay(m, value, self._config.relays, f"write_{name}_{n}")
                for name, value in passed.items()
            }
            m.d.comb += [
                write.banks.eq(passed["banks"].word_select(n, len(write.banks))),
                write.row.eq(passed["row"]),
                write.data.eq(passed["data"].replicate(len(write.banks))),
            ]

    def _read_back(
        self, m: Module, buffer: InputBuffer, clusters: list[Cluster], row: Value, latency: int
    ) -> Value:
        """Add the reader of the weights, and return the row to read, which may be its own."""
        config, skew = self._config, len(clusters) - 1
        m.submodules.reader = reader = WeightReader(config, latency + skew)
        wiring.connect(m, reader.o, wiring.flipped(self.read_back))
        m.d.comb += [reader.shape.eq(self.shape), reader.enable.eq(self.reading)]
        m.d.comb += buffer.probe.eq(reader.probe)
        for unit in range(config.units):
            number, place = divmod(unit, config.hidden_per_cycle)
            magnitude = clusters[number].o[place].agree[: config.bits - 1]
            m.d.comb += reader.sums[unit].eq(delay(m, magnitude, skew - number, f"read_{unit}"))
        return Mux(self.reading, reader.row, row)
