"""The memory of an image's front end."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import masked, ram, register
from ni1000.hdl.front_end.raw.payloads import Sizes, fetch_port
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.payloads import SECTION
from ni1000.spec.front_end import HEADER, HEADER_FIELDS, MAX_KNEE, RECORD_WORDS, SOURCE
from ni1000.spec.words import WORD_BITS


class Coefficients(wiring.Component):
    """Holds the front end's section of the image word for word, and its header in registers too.

    Readers share one port, so only one may be valid in a cycle. A fixed model's words are in a ROM
    for each reader instead, so that they can all be read at once.
    """

    header: View  # no reset clears it
    readers: Sequence[Any]  # reader `n` fetches the word `words[n]` of a record
    # Only if the model is not fixed:
    section: Any  # steps through the section, to write it or to read it back
    rewind: Signal  # returns `section` to the first word

    def __init__(self, sizes: Sizes, contents: Contents, words: Sequence[int]) -> None:
        self._sizes, self._built_in, self._words = sizes, contents.front_end, words
        super().__init__(
            {
                "header": Out(sizes.header),
                "readers": In(fetch_port(sizes)).array(len(words)),
                **({} if sizes.is_fixed else {"section": In(SECTION), "rewind": In(1)}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        own = self._built_in
        if not self._sizes.is_fixed:
            self._shared_port(m, own.words().tolist() if own else [])
            return m
        assert own is not None
        m.d.comb += [self.header[name].eq(value) for name, value in own.shape.header.items()]
        for n, (reader, word) in enumerate(zip(self.readers, self._words, strict=True)):
            words = own.records[:, word].tolist()
            m.submodules[f"rom_{n}"] = rom = ram(WORD_BITS, len(words), words)
            read = rom.read_port()
            m.d.comb += read.addr.eq(reader.record)
            m.d.comb += reader.word.eq(register(m, read.data, f"word_{n}"))
        return m

    def _shared_port(self, m: Module, init: Sequence[int]) -> None:
        section, depth = self.section, len(HEADER) + RECORD_WORDS * self._sizes.config.coefficients
        m.submodules.memory = memory = ram(WORD_BITS, depth, init)
        write, read = memory.write_port(), memory.read_port()
        pairs = list(zip(self.readers, self._words, strict=True))
        record = reduce(or_, (masked(each.record, each.valid) for each, _ in pairs))
        word = reduce(or_, (masked(Const(len(HEADER) + n), each.valid) for each, n in pairs))
        record, word = register(m, record, "record"), register(m, word, "word")

        place = Signal.like(write.addr)
        with m.If(self.rewind):
            m.d.sync += place.eq(0)
        with m.Elif(section.step):
            m.d.sync += place.eq(place + 1)
        # In logic, as a multiplier by a constant would take a DSP block.
        first = sum(record << n for n in range(RECORD_WORDS) if RECORD_WORDS >> n & 1)
        row = Mux(section.reading, place, first + word)
        found = register(m, read.data, "found")
        m.d.comb += [
            write.en.eq(section.step & section.writes),
            write.addr.eq(place),
            write.data.eq(section.word),
            read.addr.eq(register(m, row, "row", read.addr.shape())),
            section.found.eq(found),
            *(each.word.eq(found) for each in self.readers),
        ]
        self._take_header(m)

    def _take_header(self, m: Module) -> None:
        """Keep the header's fields as they are written, count the other words, and check both."""
        section, sizes, own = self.section, self._sizes, self._built_in
        init = own.shape.header if own else None
        header = layouts.signal(sizes.header, "kept", reset_less=True, init=init)
        due = Signal(len(HEADER) + RECORD_WORDS, init=1)  # one-hot: the word that comes next
        record, faults = Signal(sizes.record, name="counted"), []
        for n, word in enumerate(HEADER):
            found = layouts.word(word)(section.word)
            limited = (name for name in word.fields if sizes.most[name] < HEADER_FIELDS[name].max)
            over = [found[name] > sizes.most[name] for name in limited]
            faults.append(due[n] & Cat(over, section.word[WORD_BITS - word.reserved :]).any())
            with m.If(section.step & section.writes & due[n]):
                m.d.sync += [header[name].eq(found[name]) for name in word.fields]
        past_features = Signal()
        ends_features = register(m, record == header.last_feature, "ends_features")
        faults += self._overflows(due, header.filtered[0], past_features)
        with m.If(self.rewind):
            m.d.sync += [due.eq(1), record.eq(0), past_features.eq(0)]
        with m.Elif(section.step):
            m.d.sync += due.eq(due << 1 | due[-1] << len(HEADER))
            with m.If(due[-1]):
                m.d.sync += [record.eq(record + 1), past_features.eq(past_features | ends_features)]
        m.d.comb += [
            self.header.eq(header),
            section.illegal.eq(register(m, Cat(faults).any(), "illegal")),
            section.at_last.eq(register(m, due[-1] & (record == header.last_record), "at_last")),
        ]

    def _overflows(self, due: Value, has_levels: Value, past_features: Value) -> list[Value]:
        """The faults of a word with which a level or a logarithm would not fit its bits."""
        counts, _, sums, _ = (layouts.word(word)(self.section.word) for word in HEADER)
        source, bits = layouts.word(SOURCE)(self.section.word), len(self.header.last_record)
        is_short = _exceeds(sums.last_reading, sums.frame_shift)
        is_short |= _exceeds(sums.last_averaged, sums.mean_shift)
        is_linear = source.knee[-1]
        is_steep = source.knee.matches(*range(MAX_KNEE + 1, SOURCE.fields["knee"].max + 1))
        is_unfit = is_steep | (has_levels & (is_linear | source.centre.any()))
        return [
            # A feature with no record would be scaled by words that nothing has checked.
            due[0] & (counts.last_feature[:bits] > counts.last_record[:bits]),
            due[2] & is_short,
            due[len(HEADER)] & ~past_features & is_unfit,
        ]


def _exceeds(last: Value, shift: Value) -> Value:
    """``last >= 2**shift``, with no shifter."""
    return Cat(last[n] & shift.matches(*range(n + 1)) for n in range(len(last))).any()
