"""From beats to chunks for the lanes."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import delay, masked, register, valid_chain
from ni1000.hdl.blocks.rotate import rotated, up_to
from ni1000.hdl.front_end.payloads import norm_range, value_layout, vector_chunk_layout
from ni1000.hdl.layers.patches.payloads import beat_layout
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BYTES


class Stitcher(wiring.Component):
    """Joins a patch's beats with no gaps, cuts the result into chunks, and sums its magnitudes.

    It fills two chunks in turn, so a beat can straddle them. A patch's last chunk leaves
    ``latency`` cycles after its last beat, or one more if that beat straddles.
    """

    i: stream.Interface  # up to a beat a cycle; the values past its length must be zero
    o: stream.Interface  # chunks; the last of a patch is padded with zeros, and carries its norm

    latency = 3

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(layouts.flow(beat_layout(config))),
                "o": Out(layouts.flow(vector_chunk_layout(config))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, beat, out = self._config, self.i.payload, self.o.payload
        lanes, bits = config.unit_lanes, exact_log2(config.unit_lanes)
        place = Signal(range(2 * lanes))
        final = (place + beat.last_place)[: bits + 1]
        with m.If(self.i.valid):
            m.d.sync += place.eq((final | beat.last.replicate(bits)) + 1)
        valid = valid_chain(m, self.i.valid, 2)
        values, first = register(m, beat.values, "values"), register(m, place, "first")
        final, last = delay(m, final, 2, "final"), delay(m, beat.last, 2, "last")
        straddles = final[bits] != register(m, first[bits], "first_half")

        turn = register(m, (place - beat.turn)[: len(beat.turn)], "turn")
        turned = register(m, Cat(rotated([each.as_value() for each in values], turn)), "turned")
        span = Const((1 << config.beat) - 1, 2 * lanes)
        written = register(m, masked(Cat(rotated(list(span), first)), valid[0]), "written")
        width = value_layout(config).size
        held = [Signal(width, name=f"held_{n}", reset_less=True) for n in range(2 * lanes)]
        for n, value in enumerate(held):
            with m.If(written[n]):
                m.d.sync += value.eq(turned.word_select(n % config.beat, width))

        # `half` is the chunk that leaves next. `owed` is a last chunk that must wait a cycle.
        half, owed, ends = Signal(), Signal(), Signal()
        leaves = owed | (valid[1] & (last | straddles | final[:bits].all()))
        is_last = owed | (last & ~straddles)
        m.d.sync += [
            owed.eq(valid[1] & last & straddles),
            self.o.valid.eq(leaves),
            ends.eq(is_last),
        ]
        with m.If(leaves):
            m.d.sync += half.eq(~half)
        tail = Mux(owed, register(m, final[:bits], "owed_final"), final[:bits])
        used = up_to(tail | (~is_last).replicate(bits), lanes)
        shown = register(m, Cat(masked(used, ~half), masked(used, half)), "shown")
        both = [masked(value, shown[n]) for n, value in enumerate(held)]

        arriving = delay(m, beat.position, 2, "arriving")
        position = Signal(arriving.shape(), reset_less=True)
        with m.If(valid[1] & last):
            m.d.sync += position.eq(arriving)
        m.d.comb += [
            out.data.eq(Cat(both[:lanes]) | Cat(both[lanes:])),
            out.last.eq(ends),
            out.norm.eq(self._norm(m, valid[1], last)),
            out.position.eq(position),
        ]
        return m

    def _norm(self, m: Module, valid: Value, last: Value) -> Value:
        """A patch's norm, from a cycle after ``last`` until the next patch's."""
        config, values = self._config, self.i.payload.values
        words = [
            register(m, sum(values[n + k].magnitude for k in range(WORD_BYTES)), f"word_norm_{n}")
            for n in range(0, config.beat, WORD_BYTES)
        ]
        running, norm = Signal(norm_range(config)), Signal(norm_range(config), reset_less=True)
        total = running + register(m, sum(words), "beat_norm")
        with m.If(valid):
            m.d.sync += running.eq(masked(total, ~last))
            with m.If(last):
                m.d.sync += norm.eq(total)
        return norm
