"""Rebuilding the model's image from the memories, for SAVE."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import masked, register
from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.protocol.payloads import BEAT, EXCERPT
from ni1000.hdl.store.descriptor import descriptor_layout, table_port
from ni1000.hdl.store.payloads import (
    fields_layout,
    place_layout,
    records_layout,
    runs_family,
    settings_layout,
    shape_layout,
)
from ni1000.hdl.store.table_reader import TableReader
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.packets import Structure
from ni1000.spec.shape import Per
from ni1000.spec.words import WORD_BITS, WORD_BYTES, Word, words_for

# The steps for each word: SETTLING to read its fields, one for each byte to update the CRC, and one
# to send it.
SETTLING = 4
STEPS = SETTLING + WORD_BYTES + 1


class Saver(wiring.Component):
    """The inverse of the ``Loader``: steps through the model's image, and sends an excerpt.

    It always starts from the first word and skips up to the excerpt. So a request does not depend
    on an earlier one, and the CRC-32 covers what the memories now hold. Its state machine has
    states for each of the core's families that learns.
    """

    shape: View  # the loaded model's, for the image's first two words
    free: View  # its `neuron` is the model's number of neurons
    settings: View  # from the loader
    excerpt: View  # which words to send; it runs while `enable` is set
    weights: stream.Interface  # each neuron's weights in turn, from the fabric
    slot: Signal  # the slot whose records it needs
    records: View  # those records, within `SETTLING` cycles
    done: Signal  # every word has left; it stays set until a reset
    o: stream.Interface  # the excerpt's words; `last` is never set
    # Only with layers:
    descriptor: View  # of the layer that `weights` come from, or of the head
    ready: Signal  # that is valid
    ends_layer: Signal  # pulses after a layer's last word, to move on to the next
    table: Any  # reads the table of layers, while `ready`

    def __init__(self, config: Config) -> None:
        self._config = config
        layers = {"descriptor": In(descriptor_layout(config)), "table": Out(table_port(config))}
        layers |= {"ready": In(1), "ends_layer": Out(1)}
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "free": In(place_layout(config)),
                "settings": In(settings_layout(config)),
                "excerpt": In(EXCERPT),
                "weights": In(stream.Signature(signed(config.bits))),
                "slot": Out(layouts.index(config.slots)),
                "records": In(records_layout(config)),
                "done": Out(1),
                "o": Out(stream.Signature(BEAT)),
                **(layers if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc32 = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.submodules.buffer = buffer = SkidBuffer(BEAT)
        wiring.connect(m, buffer.o, wiring.flipped(self.o))
        out, done = buffer.i, Signal()
        m.d.comb += self.done.eq(done & ~self.o.valid)
        step, word = Signal(STEPS, init=1), Signal(WORD_BITS, reset_less=True)  # one-hot
        passed, moves = Signal(), Signal()
        table = self._table_reader(m) if self._config.layers else None
        in_table = Signal()
        fields, in_weights, ended = self._walk(m, passed, crc.crc, table, in_table)
        weights = self._or_table(m, table, in_table) if table else self.weights
        runs = self.excerpt.enable & self.ready if table else self.excerpt.enable
        # Both start at their count less one, so that the sign bit shows when each has run out.
        skip, send = (Signal(range(-1, packets.COUNT.max + 1), name=n) for n in ("skip", "send"))

        with m.If(step[:SETTLING].any()):
            m.d.sync += [word.eq(fields), done.eq(self.excerpt.enable & (ended | send[-1]))]
            m.d.comb += moves.eq(runs & ~done)
        with m.Elif(step[-1]):
            m.d.comb += [out.valid.eq(skip[-1]), passed.eq(out.ready), moves.eq(passed)]
        with m.Elif(weights.valid | ~in_weights):
            byte = Signal(signed(8))
            m.d.comb += [
                byte.eq(weights.payload),
                weights.ready.eq(in_weights),
                moves.eq(1),
            ]
            m.d.sync += word.eq(Cat(word[8:], Mux(in_weights, byte, word[:8])))
        with m.If(moves):
            m.d.sync += step.eq(step.rotate_left(1))

        with m.If(~self.excerpt.enable):
            m.d.sync += [skip.eq(self.excerpt.skip - 1), send.eq(self.excerpt.send - 1)]
        with m.Elif(passed & skip[-1]):
            m.d.sync += send.eq(send - 1)
        with m.Elif(passed):
            m.d.sync += skip.eq(skip - 1)
        m.d.sync += crc.valid.eq(moves & step[SETTLING:-1].any())
        m.d.comb += [crc.data.eq(word[-8:]), out.payload.data.eq(word)]
        return m

    def _table_reader(self, m: Module) -> TableReader:
        m.submodules.table = table = TableReader(self._config)
        wiring.connect(m, table.table, wiring.flipped(self.table))
        m.d.comb += [table.enable.eq(self.ready), table.last_layer.eq(self.descriptor.later)]
        return table

    def _or_table(self, m: Module, table: TableReader, in_table: Value) -> stream.Interface:
        """The bytes of the table while ``in_table``, and otherwise the weights."""
        chosen = stream.Signature(signed(8)).create(path=("bytes",))
        for source, turn in ((table.o, in_table), (self.weights, ~in_table)):
            with m.If(turn):
                m.d.comb += [chosen.valid.eq(source.valid), chosen.payload.eq(source.payload)]
                m.d.comb += source.ready.eq(chosen.ready)
        return chosen

    def _walk(
        self, m: Module, passed: Value, crc: Value, table: TableReader | None, in_table: Signal
    ) -> tuple[Value, Value, Value]:
        """Step through the image as each word has ``passed``, and set ``in_table`` in its table.

        Returns the present word, whether that is to come from ``weights`` instead, and whether
        the image has ended.
        """
        config, shape, count = self._config, self.shape, self._config.hidden_per_cycle
        families = [family for family in config.families if family.learns]
        neuron = Signal(layouts.index(config.neurons))
        position = Signal(layouts.index(words_for(config.inputs)))
        fields, in_weights = Signal(WORD_BITS), Signal()
        record = self.records[layouts.low_bits(neuron, count)]
        m.d.comb += self.slot.eq(neuron[exact_log2(count) :])
        layer = self.descriptor if table else shape
        last_word = position == layer.last_input[exact_log2(WORD_BYTES) :]
        last_word = register(m, last_word, "is_last_word")
        last_neuron = register(m, neuron == layer.last_neuron, "is_last_neuron")
        sizes = self._sizes(m)

        def send(word: Word, values: Any, then: str) -> None:
            m.d.comb += [layouts.word(word)(fields)[name].eq(values[name]) for name in word.fields]
            with m.If(passed):
                m.next = then

        def send_part(family: Family, per: Per, values: Any, no_more_neurons: Value) -> None:
            words = family.layout.part(per).words
            for n, word in enumerate(words[:-1]):
                with m.State(f"{family.name} {per} {n}"):
                    send(word, values, f"{family.name} {per} {n + 1}")
            with m.State(f"{family.name} {per} {len(words) - 1}"):
                send(words[-1], values, f"{family.name} weights")
                with m.If(passed):
                    if per is Per.NEURON:
                        m.d.sync += [neuron.eq(neuron + 1), position.eq(0)]
                    with m.If(no_more_neurons):
                        m.next = "crc"

        def send_weights(name: str, then: str) -> None:
            with m.State(f"{name} weights"):
                m.d.comb += in_weights.eq(1)
                with m.If(passed):
                    m.d.sync += position.eq(position + 1)
                    with m.If(last_word):
                        m.next = then

        def go_to_family() -> None:
            m.next = f"{families[0].name} {Per.ONCE} 0"
            for family in families[1:]:
                with m.If(runs_family(config, shape, family)):
                    m.next = f"{family.name} {Per.ONCE} 0"

        def send_layers(table: TableReader) -> None:
            with m.State("table"):
                m.d.comb += [in_weights.eq(1), in_table.eq(1)]
                with m.If(passed):
                    m.next = "after table"
            with m.State("after table"):  # it falls within SETTLING, as `ended` needs
                m.next = "table"
                with m.If(table.ended):
                    m.next = "layer weights"
            send_weights("layer", "layer record")
            with m.State("layer record"):
                m.d.comb += fields.eq(record)
                with m.If(passed):
                    m.d.sync += [neuron.eq(Mux(last_neuron, 0, neuron + 1)), position.eq(0)]
                    m.d.comb += self.ends_layer.eq(last_neuron)
                    m.next = "layer weights"
                    with m.If(last_neuron & (self.descriptor.later == 0)):
                        go_to_family()

        with m.FSM() as fsm:
            with m.State("shape"):
                send(packets.SHAPE_FIRST, sizes, "sizes")
            with m.State("sizes"):
                send(packets.SHAPE_SECOND, sizes, f"{families[0].name} {Per.ONCE} 0")
                for family in families[1:]:
                    with m.If(passed & runs_family(config, shape, family)):
                        m.next = f"{family.name} {Per.ONCE} 0"
                if table:
                    with m.If(passed & shape.layered):
                        m.next = "table"
            if table:
                send_layers(table)
            for family in families:
                send_part(family, Per.ONCE, self.settings[family.name], shape.empty)
                send_weights(family.name, f"{family.name} {Per.NEURON} 0")
                layout = fields_layout(config, family, Per.NEURON)
                send_part(family, Per.NEURON, layout(record[: layout.size]), last_neuron)
            with m.State("crc"):
                m.d.comb += fields.eq(crc)
                with m.If(passed):
                    m.next = "end"
            with m.State("end"):
                m.next = "end"
        return fields, in_weights, fsm.ongoing("end")

    def _sizes(self, m: Module) -> dict[str, Value]:
        """The fields of the image's two words of shape."""
        shape, kinds = self.shape, [kind for kind in self._config.kinds if kind.family.learns]
        numbers = [masked(Const(kind.value), shape.kind[kind]) for kind in kinds]
        for name, flag in (("layered", Structure.LAYERS), ("one_distance", Structure.ONE_DISTANCE)):
            if name in shape.shape().members:
                numbers.append(masked(Const(flag.value), shape[name]))
        return {
            "kind": reduce(or_, numbers),
            "bits": register(m, sum(shape.largest) + 1, "bits"),
            "neighbours": shape.neighbours,
            "inputs": register(m, shape.last_input + 1, "input_count"),
            "neurons": self.free.neuron,
            "classes": register(m, shape.last_class + 1, "class_count"),
        }
