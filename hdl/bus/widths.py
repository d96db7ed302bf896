"""Converters between a stream of words and a wide stream, whose *transfers* have several."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import masked
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.spec.words import WORD_BITS


def transfer_layout(words: int) -> StructLayout:
    """A transfer holds its first word, and each next one until a bit of ``keep`` is clear."""
    if words == 1:
        return BEAT
    return StructLayout({"data": words * WORD_BITS, "last": 1, "keep": words})


class Splitter(wiring.Component):
    """Gives each transfer's words in turn, with no delay. The transfer leaves with its last."""

    i: stream.Interface  # transfers
    o: stream.Interface  # their words
    place: Signal  # the index in its transfer of the word on `o`
    leap: Signal  # with `o.ready`: go on to the same place in the next transfer

    def __init__(self, words: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(transfer_layout(words))),
                "o": Out(stream.Signature(BEAT)),
                "place": Out(range(words)),
                "leap": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        transfer, place = self.i.payload, self.place
        ends = ~Cat(transfer.keep[1:], 0).bit_select(place, 1)
        with m.If(self.o.valid & self.o.ready & ~self.leap):
            m.d.sync += place.eq(Mux(ends, 0, place + 1))
        m.d.comb += [
            self.o.valid.eq(self.i.valid),
            self.o.payload.data.eq(transfer.data.word_select(place, WORD_BITS)),
            self.o.payload.last.eq(transfer.last & ends),
            self.i.ready.eq(self.o.ready & (ends | self.leap)),
        ]
        return m


class Joiner(wiring.Component):
    """Gathers words into transfers. One leaves with its last word, so only that word can stall.

    A transfer is whole unless it ends a packet, or is flushed. The words that it lacks are zero.
    """

    i: stream.Interface  # words
    flush: Signal  # with `i`: this word ends its transfer, though not its packet
    o: stream.Interface  # transfers

    def __init__(self, words: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(BEAT)),
                "flush": In(1),
                "o": Out(stream.Signature(transfer_layout(words))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, out = self.i.payload, self.o.payload
        keep = Signal(len(out.keep), init=1)  # a bit for each word that is held, and for the next
        held = [Signal(WORD_BITS, name=f"held_{n}", reset_less=True) for n in range(len(keep) - 1)]
        ends = keep[-1] | word.last | self.flush
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += keep.eq(Mux(ends, 1, keep << 1 | 1))
        newest = [masked(word.data, kept) for kept in keep]
        parts = [Mux(keep[n + 1], earlier, newest[n]) for n, earlier in enumerate(held)]
        for n, earlier in enumerate(held):
            with m.If(~keep[n + 1]):
                m.d.sync += earlier.eq(word.data)
        m.d.comb += [
            self.o.valid.eq(self.i.valid & ends),
            self.i.ready.eq(self.o.ready | ~ends),
            out.data.eq(Cat(*parts, newest[-1])),
            out.last.eq(word.last),
            out.keep.eq(keep),
        ]
        return m
