"""The bank of band-pass filters, on one multiplier."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pace import Pace
from ni1000.hdl.blocks.pipeline import add_with_carry, delay, register, valid_chain
from ni1000.hdl.front_end.raw.payloads import CHANGE, PHASES, Sizes, fetch_port, scratch_port
from ni1000.spec.front_end import COEFFICIENT, FACTOR, FILTER_WORDS, LEVEL, STATE

SUM_WORD = FILTER_WORDS - 1  # after the two outputs
LOW_BITS = STATE.bits // 2  # the multiplier takes each operand in two parts
STAGES = 4  # each lasts a turn


class Filters(wiring.Component):
    """Runs each change through each band, a band a turn, and sums the outputs' sizes.

    ``y = clip(((2 width * b + tuning * y1 + 2**15) >> 16) - y2)``, where ``b = 1024 change + y2``.
    The comments count cycles from the turn in which a band starts. After a frame it waits for
    ``resume``, so that the sums can be read.
    """

    header: View  # gives the bands' records, and the words that each filter has
    phase: Signal  # one-hot: the cycle's place in its turn
    turn: Signal  # it may start a band; only in phase 0
    i: stream.Interface  # the changes; each is taken with its last band
    factors: Sequence[Any]  # fetch a band's two coefficients
    scratch: Any  # each filter's words
    ended: Signal  # pulses as a frame's last sum is written
    resume: Signal  # pulse it when the sums have been read
    busy: Signal  # a band is under way, or it waits for `resume`

    latency = STAGES * PHASES  # until a filter's words are written, and it can start again

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "header": In(sizes.header),
                "phase": In(PHASES),
                **{name: In(1) for name in ("turn", "resume")},
                "i": In(stream.Signature(CHANGE)),
                "factors": Out(fetch_port(sizes)).array(2),
                "scratch": Out(scratch_port(sizes)),
                **{name: Out(1) for name in ("ended", "busy")},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        phase, scratch = self.phase, self.scratch
        valid, (first, second, third, fourth) = self._start(m)

        # The reads are of y2 in cycle 1, y1 in 2, and the sum in 11. Each is `word` 4 cycles later.
        m.d.comb += [
            scratch.read_at.base.eq(Mux(phase[3], third.base, first.base)),
            scratch.read_at.offset.eq(Mux(phase[3], SUM_WORD, first.of.parity ^ phase[2])),
        ]
        exists = Mux(phase[1], second.of.age[0], ~fourth.of.begins_frame)
        exists = Mux(phase[0], first.of.age[1], exists)
        word = register(m, Mux(exists, scratch.found, 0), "word")
        y = self._output(m, word[: STATE.bits].as_signed(), second, self._factor(m, valid, first))

        # The size of a negative y is its inverse plus one, which may carry into the kept bits.
        dropped = STATE.fraction - LEVEL.fraction
        size = register(m, y[dropped:-1] ^ y[-1].replicate(LEVEL.bits), "size")
        carry = register(m, y[-1] & ~y[:dropped].any(), "carry")
        total = register(m, add_with_carry(word, size, carry)[: len(word)], "total")
        m.d.sync += self.ended.eq(valid[-1] & phase[0] & fourth.of.ends_frame)
        low = Mux(phase[0], total[: len(y)], y.as_unsigned())  # a signed y would widen it by a bit
        m.d.comb += [  # y in cycle 14, and the sum in 16
            scratch.write.eq(valid[-1] & (phase[2] | phase[0])),
            scratch.write_at.base.eq(fourth.base),
            scratch.write_at.offset.eq(Mux(phase[0], SUM_WORD, fourth.of.parity)),
            scratch.value.eq(Cat(low, total[len(y) :])),
        ]
        return m

    def _start(self, m: Module) -> tuple[Signal, list[Any]]:
        """Step through the bands. Return a valid bit and an item for each stage."""
        sizes, header, change = self._sizes, self.header, self.i.payload
        m.submodules.pace = pace = Pace(self.latency)
        record, base = Signal(sizes.record, reset_less=True), Signal(sizes.row)
        running, waiting, starts = Signal(), Signal(), Signal()
        at_last = register(m, record == header.last_record, "at_last")
        step = register(m, header.last_averaged + FILTER_WORDS + 1, "step")
        with m.If(starts):
            m.d.sync += [running.eq(~at_last), waiting.eq(at_last & change.ends_frame)]
            m.d.sync += [record.eq(record + 1), base.eq(Mux(at_last & change.last, 0, base + step))]
        with m.Elif(~running):
            m.d.sync += record.eq(header.last_feature + 1)
        with m.If(self.resume):
            m.d.sync += waiting.eq(0)

        layout = StructLayout({"of": CHANGE, "record": sizes.record, "base": sizes.row})
        items = [layouts.signal(layout, f"stage_{n}", reset_less=True) for n in range(STAGES)]
        valid = Signal(STAGES)
        with m.If(self.phase[0]):
            m.d.sync += [valid.eq(valid << 1 | starts), items[0].eq(Cat(change, record, base))]
            m.d.sync += items[0].of.ends_frame.eq(change.ends_frame & at_last)
            m.d.sync += [later.eq(item) for item, later in pairwise(items)]
        m.d.comb += [
            starts.eq(self.turn & self.i.valid & (running | (pace.available & ~waiting))),
            pace.take.eq(starts & ~running),
            self.i.ready.eq(starts & at_last),
            self.busy.eq(valid.any() | waiting),
        ]
        return valid, items

    def _factor(self, m: Module, valid: Value, first: Any) -> Value:
        """The width in cycles 7 and 9, and the tuning in 8 and 10."""
        wait, even = 5 - self._sizes.fetch_latency, self.phase[0] | self.phase[2]
        wanted = valid_chain(m, valid[0], wait, "wanted")[-1]
        record = delay(m, first.record, wait, "record")
        for port, now in zip(self.factors, (even, ~even), strict=True):
            m.d.comb += [port.valid.eq(wanted & now), port.record.eq(record)]
        width, tuning = (layouts.word(FACTOR)(port.word).factor for port in self.factors)
        return register(m, Mux(even, width, tuning), "factor")

    def _output(self, m: Module, word: Value, second: Any, factor: Value) -> Value:
        """``y`` in cycle 14, from ``y2`` in 5 and ``y1`` in 6."""
        phase = self.phase
        b = Signal(signed(STATE.bits + 1), reset_less=True)
        y1, y2, later_y2 = (
            Signal(word.shape(), name=name, reset_less=True) for name in ("y1", "y2", "later_y2")
        )
        with m.If(phase[1]):
            m.d.sync += b.eq(second.of.change.shift_left(STATE.fraction - 1) + word)
            m.d.sync += [y2.eq(word), later_y2.eq(y2)]
        with m.If(phase[2]):
            m.d.sync += y1.eq(word)
        low = Mux(phase[2], b[:LOW_BITS], y1[:LOW_BITS])
        high = Mux(phase[0], b.shift_right(LOW_BITS), y1.shift_right(LOW_BITS))
        operand = register(m, Mux(phase[2] | phase[3], low, high), "operand")
        product = register(m, operand * factor, "product")  # in cycles 8 to 11

        total = Signal(signed(len(product) + 1), name="products", reset_less=True)
        so_far = Mux(phase[2], total.shift_right(LOW_BITS), total)
        m.d.sync += total.eq(Mux(phase[0], COEFFICIENT.one // 2, so_far) + product)
        whole = register(m, total.shift_right(COEFFICIENT.fraction - LOW_BITS) - later_y2, "whole")
        negative, top = whole[-1], whole[STATE.bits - 1 :]
        fits = Mux(negative, top.all() & whole[: STATE.bits - 1].any(), ~top.any())
        limit = Mux(negative, -STATE.max, STATE.max)
        return register(m, Mux(fits, whole, limit), "y", word.shape())
