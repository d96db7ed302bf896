"""From words of signed bytes to chunks for the lanes."""

from collections.abc import Callable

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.blocks.rotate import up_to
from ni1000.hdl.front_end.payloads import norm_range, value_layout, vector_chunk_layout, word_layout
from ni1000.hdl.store.payloads import last_value, shape_layout
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BITS, WORD_BYTES, words_for

# From a value's byte, its magnitude and the core's bits, to the bits that a lane takes.
Encode = Callable[[Value, Value, int], Value]


def sign_and_magnitude(byte: Value, magnitude: Value, bits: int) -> Value:
    return Cat(magnitude[: bits - 1], byte[-1])


class Assembler(wiring.Component):
    """Checks each value, puts it in sign and magnitude, and sums each vector's magnitudes.

    Weights and inputs both come this way, a word a cycle. A vector's last chunk is padded with
    zeros, and leaves ``latency`` cycles after its last word. If the values are ``trusted``, as
    those of the raw path alone are, it checks nothing.
    """

    shape: View  # the loaded model's; it gives the length of a vector and the largest value
    i: stream.Interface  # words of four signed bytes, the first value in the low byte
    o: stream.Interface  # chunks; the last of a vector carries its norm
    words: stream.Interface  # only with layers: each legal word's values, a cycle before its chunk
    ends: Signal  # the next word is a vector's last
    partial: Signal  # a vector has begun and not ended
    busy: Signal  # words are in the pipeline
    illegal: Signal  # a value was too large, or padding not zero; `o` then stops until a reset

    latency = 4

    def __init__(
        self, config: Config, encode: Encode = sign_and_magnitude, trusted: bool = False
    ) -> None:
        self._config, self._encode, self._trusted = config, encode, trusted
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "i": In(layouts.flow(WORD_BITS)),
                "o": Out(layouts.flow(vector_chunk_layout(config))),
                **({"words": Out(layouts.flow(word_layout(config)))} if config.layers else {}),
                **{name: Out(1) for name in ("ends", "partial", "busy", "illegal")},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, out = self._config, self.o.payload
        chunk_words = config.unit_lanes // WORD_BYTES
        valid = valid_chain(m, self.i.valid, self.latency)

        position = Signal(layouts.index(words_for(config.width)))
        last, ends_next = last_value(self.shape)[exact_log2(WORD_BYTES) :], Signal(reset_less=True)
        before_last = register(m, last - 1, "before_last", position.shape())
        m.d.comb += self.ends.eq(Mux(self.partial, ends_next, register(m, last == 0, "alone")))
        with m.If(self.i.valid):
            m.d.sync += ends_next.eq(position == before_last)
            m.d.sync += position.eq(Mux(self.ends, 0, position + 1))
            m.d.sync += self.partial.eq(~self.ends)

        values = self._checked_values(m, valid[1])
        first = delay(m, ~self.partial, 3, "first")
        ends = delay(m, self.ends, 3, "ends")
        place = delay(m, position & (chunk_words - 1), 3, "place")

        word_norm = register(m, sum(values[n].magnitude for n in range(WORD_BYTES)), "word_norm")
        held = register(m, values, "held")
        norm = Signal(norm_range(config), reset_less=True)
        chunk = Signal(layouts.Row(held.shape(), chunk_words), reset_less=True)
        with m.If(valid[2]):
            m.d.sync += norm.eq(masked(norm, ~first) + word_norm)
            for n in range(chunk_words):
                with m.If(place == n):
                    m.d.sync += chunk[n].eq(held)
                with m.Elif(place == 0):
                    m.d.sync += chunk[n].eq(0)

        m.d.sync += self.o.valid.eq(valid[2] & ~self.illegal & (ends | (place == chunk_words - 1)))
        m.d.comb += [
            out.data.eq(chunk),
            out.last.eq(register(m, ends, "last")),
            out.norm.eq(norm),
            self.busy.eq(valid.any()),
        ]
        if config.layers:
            last_place = last_value(self.shape)[: exact_log2(WORD_BYTES)]
            m.d.comb += [
                self.words.valid.eq(valid[2] & ~self.illegal),
                self.words.payload.values.eq(held),
                self.words.payload.live.eq(Mux(ends, up_to(last_place, WORD_BYTES), -1)),
                self.words.payload.last.eq(ends),
            ]
        return m

    def _checked_values(self, m: Module, valid: Value) -> View:
        """A word's values, 2 cycles after it. ``illegal`` follows them by one more."""
        word = register(m, self.i.payload, "word")
        ends = register(m, self.ends, "checked_ends")
        values = layouts.signal(layouts.Row(value_layout(self._config), WORD_BYTES), "values")
        last_byte, faults = last_value(self.shape) & (WORD_BYTES - 1), []
        for n in range(WORD_BYTES):
            byte = word.word_select(n, 8).as_signed()
            magnitude = register(m, abs(byte), f"magnitude_{n}")
            padding = register(m, ends & last_byte.matches(*range(n)), f"padding_{n}")
            allowed = masked(self.shape.largest, ~padding)
            faults.append((magnitude | allowed) != allowed)
            held = register(m, byte, f"byte_{n}")
            m.d.comb += values[n].eq(self._encode(held, magnitude, self._config.bits))
        if not self._trusted:
            with m.If(valid & Cat(faults).any()):
                m.d.sync += self.illegal.eq(1)
        return values
