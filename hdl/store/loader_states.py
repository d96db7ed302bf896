"""The loader's states, which follow from each family's declared layout."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.model_kind import of_family
from ni1000.hdl.store.payloads import fields_layout, output_weights_layout
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.shape import Per
from ni1000.spec.words import WORD_BYTES, Word, words_for


def state_of(family: Family, per: Per, item: int | str) -> str:
    return f"{family.name} {per} {item}"


class States:
    """Adds states to the machine of the ``Loader`` in ``ports``, and holds their counters."""

    def __init__(
        self, m: Module, ports: Any, config: Config, contents: Contents, has_output_layer: bool
    ) -> None:
        self._m, self._ports, self._config = m, ports, config
        self._has_output_layer, shape = has_output_layer, ports.shape
        self.ends_word = ports.i.valid & (ports.i.payload.byte_index == WORD_BYTES - 1)
        self._contents = contents
        # It counts the words of a neuron's vector, and the bytes of a class's.
        longest = max(config.neurons, config.hidden_per_cycle) if has_output_layer else 0
        longest = max(longest, words_for(config.inputs))
        self._position = Signal(layouts.index(longest), name="position")
        self._class = Signal(range(config.classes), name="class_index")
        self._gathers, self._in_layer = Signal(name="gathers"), Signal(name="in_layer")
        self._last_feature = shape.last_neuron
        if config.layers:
            last_feature = Mux(shape.layered, shape.last_input, shape.last_neuron)
            self._last_feature = register(m, last_feature, "last_feature")

        last_word = self._position == shape.last_input[exact_log2(WORD_BYTES) :]
        self._last_word = register(m, last_word, "is_last_word")
        self._is_last = {
            Per.NEURON: register(m, ports.free.neuron == shape.last_neuron, "is_last_neuron"),
            Per.CLASS: register(m, self._class == shape.last_class, "is_last_class"),
        }
        # The fields of each part; and for each declared word, whether the word now on the input
        # would be illegal in its place.
        self._fields: dict[tuple[Family, Per], Any] = {}
        self._faults: dict[tuple[Family, Word], Value] = {}
        for family in config.families:
            for part in family.layout:
                self._prepare(family, part.per, part.words)

    def _prepare(self, family: Family, per: Per, words: Sequence[Word]) -> None:
        m, name = self._m, f"{family.name}_{per}"
        layout = fields_layout(self._config, family, per)
        if per is Per.ONCE:
            built_in = self._contents.settings.get(family.name)
            fields = layouts.signal(layout, f"{family.name}_kept", reset_less=True, init=built_in)
            m.d.comb += self._ports.settings[family.name].eq(fields)
        else:
            fields = layouts.signal(layout, name)
            # A record leaves with its last word, so that word's fields are wires. Those of the
            # earlier words are registers, which `_add_words` loads.
            m.d.comb += self._copy(words[-1], fields)
        self._fields[family, per] = fields
        for n, word in enumerate(words):
            if faults := self._word_faults(family, word, fields):
                self._faults[family, word] = register(m, Cat(faults).any(), f"bad_{name}_{n}")

    def _word_faults(self, family: Family, word: Word, stored: Any) -> list[Value]:
        found, shape = layouts.word(word)(self._ports.i.payload.word), self._ports.shape
        faults = [found.reserved.any()] if word.reserved else []
        for name in word.fields:
            if not (limit := family.layout.limits.get(name)):
                continue
            value, bits = found[name], len(stored[name])
            # The shape's register holds `last_class`, so that limit is checked exactly. It does not
            # hold `radius_limit`, which would take a multiplier: any radius that fits is accepted.
            is_known = limit.high in shape.shape().members
            faults.append(value > shape[limit.high] if is_known else (value >> bits).any())
            if isinstance(limit.low, str):
                faults.append(value[:bits] < self._fields[family, Per.ONCE][limit.low])
            elif limit.low:
                faults.append(value[:bits] < limit.low)
        return faults

    def _copy(self, word: Word, fields: Any) -> list[Any]:
        found = layouts.word(word)(self._ports.i.payload.word)
        return [fields[name].eq(found[name]) for name in word.fields]

    def add_front_end(self, then: str) -> None:
        m, ports, section = self._m, self._ports, self._ports.section
        with m.State("any front end"):
            m.next = then
            with m.If(ports.shape.front_end):
                m.next = "front end"
        with m.State("front end"), m.If(self.ends_word):
            m.d.comb += [section.step.eq(1), section.writes.eq(1)]
            self._refuse_if(section.illegal)
            with m.If(section.at_last):
                m.next = then

    def add_layers(self) -> None:
        """Add the states for the layers' neurons, from "start" to "family"."""
        m, ports = self._m, self._ports
        with m.State("start"):
            m.next = "family"
            with m.If(ports.shape.layered):
                m.next = "layer vector"
        self._add_weights("layer vector", "layer record")
        with m.State("layer record"):
            m.d.comb += self._in_layer.eq(1)
            with m.If(self.ends_word):
                is_last = self._is_last[Per.NEURON]
                m.d.comb += [ports.records.valid.eq(1), ports.ends_layer.eq(is_last)]
                m.d.sync += self._position.eq(0)
                m.next = "layer vector"
                with m.If(is_last & ports.at_last):
                    m.next = "family"

    def add_family(self, family: Family) -> None:
        has_output_layer = family.layout.has_output_layer
        after_neurons = state_of(family, Per.CLASS, "vector") if has_output_layer else "crc"
        self._add_words(family, Per.ONCE, after_neurons)
        self._add_weights(state_of(family, Per.NEURON, "vector"), state_of(family, Per.NEURON, 0))
        self._add_words(family, Per.NEURON, after_neurons)
        if has_output_layer:
            self._add_output_weights(family)
            self._add_words(family, Per.CLASS, "crc")

    def _add_words(self, family: Family, per: Per, then: str) -> None:
        """Add a state for each word of a part. Then go to the next vector, or else to ``then``."""
        m, words, fields = self._m, family.layout.part(per).words, self._fields[family, per]
        for n, word in enumerate(words):
            with m.State(state_of(family, per, n)), m.If(self.ends_word):
                if (family, word) in self._faults:
                    self._refuse_if(self._faults[family, word])
                if n < len(words) - 1:
                    m.d.sync += self._copy(word, fields)
                    m.next = state_of(family, per, n + 1)
                elif per is Per.ONCE:
                    m.d.sync += self._copy(word, fields)
                    m.next = state_of(family, Per.NEURON, "vector")
                    if not family.least_neurons or self._config.layers:
                        with m.If(self._ports.shape.empty):
                            m.next = then
                else:
                    self._end_record(family, per, then)

    def _end_record(self, family: Family, per: Per, then: str) -> None:
        m, ports = self._m, self._ports
        m.d.comb += (ports.records if per is Per.NEURON else ports.class_records).valid.eq(1)
        m.d.sync += self._position.eq(0)
        if per is Per.CLASS:
            m.d.sync += self._class.eq(self._class + 1)
        m.next = state_of(family, per, "vector")
        with m.If(self._is_last[per]):
            m.next = then

    def _add_weights(self, state: str, then: str) -> None:
        m = self._m
        with m.State(state), m.If(self.ends_word):
            m.d.comb += self._ports.weights.valid.eq(1)
            m.d.sync += self._position.eq(self._position + 1)
            with m.If(self._last_word):
                m.next = then

    def _add_output_weights(self, family: Family) -> None:
        m, image, after = self._m, self._ports.i, state_of(family, Per.CLASS, 0)
        with m.State(state_of(family, Per.CLASS, "vector")), m.If(image.valid):
            m.d.comb += self._gathers.eq(1)
            m.d.sync += self._position.eq(self._position + 1)
            with m.If(self._position == self._last_feature):
                m.next = state_of(family, Per.CLASS, "padding")
                with m.If(self.ends_word):
                    m.next = after
        with m.State(state_of(family, Per.CLASS, "padding")), m.If(image.valid):
            self._refuse_if(image.payload.byte.any())
            with m.If(self.ends_word):
                m.next = after

    def _refuse_if(self, fault: Value) -> None:
        with self._m.If(fault):
            self._m.d.sync += self._ports.progress.illegal.eq(1)

    def finish(self) -> None:
        """Drive the payloads, which do not depend on the state."""
        m, ports = self._m, self._ports
        m.d.comb += ports.weights.payload.eq(ports.i.payload.word)
        if self._config.coefficients:
            m.d.comb += ports.section.word.eq(ports.i.payload.word)
        for per, out in ((Per.NEURON, ports.records), (Per.CLASS, ports.class_records)):
            records = [(f, each) for (f, part), each in self._fields.items() if part is per]
            if records:
                m.d.comb += out.payload.eq(of_family(self._config, ports.shape, dict(records)))
        if self._config.layers:
            with m.If(self._in_layer):
                m.d.comb += ports.records.payload.eq(ports.i.payload.word)
        if self._has_output_layer:
            self._gather()

    def _gather(self) -> None:
        """Collect a class's weights into slots.

        The padding of the last slot keeps stale weights. That is harmless, because the activations
        there are zero.
        """
        m, ports, count = self._m, self._ports, self._config.hidden_per_cycle
        out, place = ports.output_weights, self._position[: exact_log2(count)]
        last = ends_slot = self._position == self._last_feature
        if self._config.layers:  # each position begins a slot
            channel = Signal.like(ports.shape.last_channel)
            place, ends_slot = channel[: len(place)], channel == ports.shape.last_channel
            with m.If(self._gathers):
                m.d.sync += channel.eq(Mux(ends_slot, 0, channel + 1))
        gathered = layouts.signal(output_weights_layout(self._config), "gathered", reset_less=True)
        with m.If(self._gathers):
            m.d.sync += gathered[place].eq(ports.i.payload.byte)
        m.d.sync += out.valid.eq(self._gathers & (ends_slot | (place == count - 1)))
        m.d.comb += [out.payload.data.eq(gathered), out.payload.last.eq(register(m, last, "last"))]
