"""The saver's states, which follow from each family's declared layout."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register
from ni1000.hdl.store.loader_states import state_of
from ni1000.hdl.store.model_kind import runs_family
from ni1000.hdl.store.payloads import fields_layout
from ni1000.hdl.store.table_reader import TableReader
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.packets import Structure
from ni1000.spec.shape import Per
from ni1000.spec.words import WORD_BITS, WORD_BYTES, Word, words_for


class Walk:
    """Adds a state for each word of an image to the ``Saver`` in ``ports``.

    It moves on as each word has ``passed``. The outputs settle within three cycles of that.
    """

    fields: Signal  # the present word
    in_bytes: Signal  # that word is to come from `bytes` instead
    bytes: stream.Interface  # weights, or the table of layers
    ended: Value  # the image has ended
    in_section: Value  # only with a front end: the word is in that section

    def __init__(self, m: Module, config: Config, ports: Any, passed: Value, crc: Value) -> None:
        self._m, self._config, self._ports, self._passed = m, config, ports, passed
        self._families = [family for family in config.families if family.learns]
        self._settings = state_of(self._families[0], Per.ONCE, 0)  # see `_to_other_family`
        self._neuron = neuron = Signal(layouts.index(config.neurons), name="neuron")
        self._position = Signal(layouts.index(words_for(config.inputs)), name="position")
        self.fields, self.in_bytes = Signal(WORD_BITS), Signal()
        self.bytes, count = ports.weights, config.hidden_per_cycle
        record = ports.records[layouts.low_bits(neuron, count)]
        self._record = delay(m, record, config.relays, "record")
        m.d.comb += ports.slot.eq(neuron[exact_log2(count) :])
        layer = ports.descriptor if config.layers else ports.shape
        last_word = self._position == layer.last_input[exact_log2(WORD_BYTES) :]
        self._last_word = register(m, last_word, "is_last_word")
        self._last_neuron = register(m, neuron == layer.last_neuron, "is_last_neuron")
        sizes = self._sizes()

        with m.FSM() as fsm:
            with m.State("shape"):
                self._send(packets.SHAPE_FIRST, sizes, "sizes")
            with m.State("sizes"):
                self._send(packets.SHAPE_SECOND, sizes, self._settings)
                self._to_other_family(passed)
                self._to_front_end(passed)
                if config.layers:
                    with m.If(passed & ports.shape.layered):
                        m.next = "table"
            if config.layers:
                self._add_layers()
            if config.coefficients:
                self._add_front_end()
            for family in self._families:
                self._add_part(family, Per.ONCE, ports.settings[family.name], ports.shape.empty)
                self._add_weights(family.name, state_of(family, Per.NEURON, 0))
                layout = fields_layout(config, family, Per.NEURON)
                record = layout(self._record[: layout.size])
                self._add_part(family, Per.NEURON, record, self._last_neuron)
            with m.State("crc"):
                m.d.comb += self.fields.eq(crc)
                with m.If(passed):
                    m.next = "end"
            with m.State("end"):
                m.next = "end"
        self.ended = fsm.ongoing("end")
        if config.coefficients:
            self.in_section = fsm.ongoing("front end")
        if config.layers:
            self._read_table(fsm.ongoing("table"))

    def _send(self, word: Word, values: Any, then: str) -> None:
        m, fields = self._m, layouts.word(word)(self.fields)
        m.d.comb += [fields[name].eq(values[name]) for name in word.fields]
        with m.If(self._passed):
            m.next = then

    def _to_other_family(self, now: Value) -> None:
        """Replace a move to the first family's settings, if the model is of another."""
        for family in self._families[1:]:
            with self._m.If(now & runs_family(self._config, self._ports.shape, family)):
                self._m.next = state_of(family, Per.ONCE, 0)

    def _to_front_end(self, now: Value) -> None:
        """Replace a move past the shape and the table, if the image has a front end."""
        if self._config.coefficients:
            with self._m.If(now & self._ports.shape.front_end):
                self._m.next = "front end"

    def _add_front_end(self) -> None:
        m, section = self._m, self._ports.section
        with m.State("front end"):
            m.d.comb += [self.fields.eq(section.found), section.step.eq(self._passed)]
            with m.If(self._passed & section.at_last):
                m.next = self._settings
                self._to_other_family(self._passed)
                if self._config.layers:
                    with m.If(self._ports.shape.layered):
                        m.next = "layer weights"

    def _add_part(self, family: Family, per: Per, values: Any, no_more_neurons: Value) -> None:
        m, words = self._m, family.layout.part(per).words
        for n, word in enumerate(words[:-1]):
            with m.State(state_of(family, per, n)):
                self._send(word, values, state_of(family, per, n + 1))
        with m.State(state_of(family, per, len(words) - 1)):
            self._send(words[-1], values, f"{family.name} weights")
            with m.If(self._passed):
                if per is Per.NEURON:
                    m.d.sync += [self._neuron.eq(self._neuron + 1), self._position.eq(0)]
                with m.If(no_more_neurons):
                    m.next = "crc"

    def _add_weights(self, name: str, then: str) -> None:
        m = self._m
        with m.State(f"{name} weights"):
            m.d.comb += self.in_bytes.eq(1)
            with m.If(self._passed):
                m.d.sync += self._position.eq(self._position + 1)
                with m.If(self._last_word):
                    m.next = then

    def _add_layers(self) -> None:
        m, ports, is_last = self._m, self._ports, self._last_neuron
        self._table = TableReader(self._config)
        with m.State("table"):
            m.d.comb += self.in_bytes.eq(1)
            with m.If(self._passed):
                m.next = "after table"
        with m.State("after table"):  # a cycle for the reader's `ended`
            m.next = "table"
            with m.If(self._table.ended):
                m.next = "layer weights"
                self._to_front_end(self._table.ended)
        self._add_weights("layer", "layer record")
        with m.State("layer record"):
            m.d.comb += self.fields.eq(self._record)
            with m.If(self._passed):
                m.d.sync += [
                    self._neuron.eq(Mux(is_last, 0, self._neuron + 1)),
                    self._position.eq(0),
                ]
                m.d.comb += ports.ends_layer.eq(is_last)
                m.next = "layer weights"
                with m.If(is_last & (ports.descriptor.later == 0)):
                    m.next = self._settings
                    self._to_other_family(is_last)

    def _read_table(self, in_table: Value) -> None:
        """Put the table's bytes in place of the weights, while ``in_table``."""
        m, ports, table = self._m, self._ports, self._table
        m.submodules.table = table
        wiring.connect(m, table.table, wiring.flipped(ports.table))
        m.d.comb += [table.enable.eq(ports.ready), table.last_layer.eq(ports.descriptor.later)]
        self.bytes = chosen = stream.Signature(signed(8)).create(path=("bytes",))
        for source, turn in ((table.o, in_table), (ports.weights, ~in_table)):
            with m.If(turn):
                m.d.comb += [chosen.valid.eq(source.valid), chosen.payload.eq(source.payload)]
                m.d.comb += source.ready.eq(chosen.ready)

    def _sizes(self) -> dict[str, Value]:
        """The fields of the image's two words of shape."""
        m, shape = self._m, self._ports.shape
        kinds = [kind for kind in self._config.kinds if kind.family.learns]
        numbers = [masked(Const(kind.value), shape.kind[kind]) for kind in kinds]
        for name, flag in (
            ("layered", Structure.LAYERS),
            ("one_distance", Structure.ONE_DISTANCE),
            ("front_end", Structure.FRONT_END),
        ):
            if name in shape.shape().members:
                numbers.append(masked(Const(flag.value), shape[name]))
        return {
            "kind": reduce(or_, numbers),
            "bits": register(m, sum(shape.largest) + 1, "bits"),
            "neighbours": shape.neighbours,
            "inputs": register(m, shape.last_input + 1, "input_count"),
            "neurons": self._ports.free.neuron,
            "classes": register(m, shape.last_class + 1, "class_count"),
        }
