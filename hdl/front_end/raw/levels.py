"""From the filters' sums to their levels."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import register, valid_chain
from ni1000.hdl.front_end.raw.filters import SUM_WORD
from ni1000.hdl.front_end.raw.payloads import PHASES, Sizes, scratch_port
from ni1000.hdl.front_end.raw.scratch import Scratch
from ni1000.spec.front_end import FILTER_WORDS, LEVEL, FrontEndShape


class Levels(wiring.Component):
    """After each frame, gives each filter's mean level over the last frames, if there are enough.

    It makes two passes for a filter, which each add up some words and then shift a bit a cycle. The
    first takes the frame's sum, and keeps the result in place of the oldest level. The second takes
    the kept levels. A model that does not average has a mean of one frame.
    """

    header: View  # gives the filters, the frames of a mean, and the two shifts
    start: Signal  # pulses as the frame's last sum is written
    scratch: Any  # each filter's words
    o: stream.Interface  # the means
    done: Signal  # pulses after the last filter
    busy: Signal  # it has the scratch memory, from the cycle after `start`

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "header": In(sizes.header),
                "start": In(1),
                "scratch": Out(scratch_port(sizes)),
                "o": Out(stream.Signature(LEVEL.bits)),
                **{name: Out(1) for name in ("done", "busy")},
            }
        )

    @staticmethod
    def cycles(shape: FrontEndShape) -> int:
        """The most that a frame takes, if `o` waits only for a turn."""
        shifts = shape.header["frame_shift"] + shape.header["mean_shift"]
        passes = 1 + shape.averaged + shifts + 2 * (Scratch.latency + 3)
        return shape.features * (passes + 4 + PHASES)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, header, scratch = self._sizes, self.header, self.scratch
        base, offset = Signal(sizes.row), Signal.like(scratch.read_at.offset, reset_less=True)
        last_offset = register(m, header.last_averaged + FILTER_WORDS, "last_offset")
        oldest = Signal.like(offset, init=FILTER_WORDS, reset_less=False)
        is_newest_last = register(m, oldest == last_offset, "is_newest_last")
        feature = Signal.like(header.last_feature)
        is_last = register(m, feature == header.last_feature, "is_last")
        shifts = Signal(max(len(header.frame_shift), len(header.mean_shift)), reset_less=True)
        second, filled, reads = Signal(), Signal(), Signal()

        arriving = valid_chain(m, reads, Scratch.latency + 1, "arriving")
        word = register(m, Mux(arriving[-2], scratch.found[: sizes.sum_bits], 0), "word")
        total, so_far = Signal(sizes.sum_bits, reset_less=True), Signal(sizes.sum_bits)
        m.d.comb += so_far.eq(total)
        m.d.sync += [total.eq(so_far + word), self.done.eq(0)]

        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.start):
                m.next = "begin"
            with m.State("begin"):
                m.d.comb += so_far.eq(0)
                m.d.sync += offset.eq(Mux(second, FILTER_WORDS, SUM_WORD))
                m.d.sync += shifts.eq(Mux(second, header.mean_shift, header.frame_shift))
                m.next = "read"
            with m.State("read"):
                m.d.comb += reads.eq(1)
                m.d.sync += offset.eq(offset + 1)
                with m.If(~second | (offset == last_offset)):
                    m.next = "add"
            with m.State("add"), m.If(~arriving[:-1].any()):
                m.next = "shift"
            with m.State("shift"):
                m.d.sync += shifts.eq(shifts - 1)
                with m.If(shifts.any()):
                    m.d.comb += so_far.eq(total >> 1)
                with m.Elif(second):
                    m.d.sync += self.o.valid.eq(filled | is_newest_last)
                    m.next = "send"
                with m.Else():
                    m.next = "keep"
            with m.State("keep"):
                m.d.comb += scratch.write.eq(1)
                m.d.sync += second.eq(1)
                m.next = "begin"
            with m.State("send"), m.If(self.o.ready | ~self.o.valid):
                m.d.sync += [self.o.valid.eq(0), second.eq(0)]
                m.d.sync += [base.eq(base + offset), feature.eq(feature + 1)]
                m.next = "begin"
                with m.If(is_last):
                    m.d.sync += [base.eq(0), feature.eq(0), self.done.eq(1)]
                    m.d.sync += oldest.eq(Mux(is_newest_last, FILTER_WORDS, oldest + 1))
                    m.d.sync += filled.eq(filled | is_newest_last)
                    m.next = "idle"

        m.d.comb += [
            scratch.read_at.base.eq(base),
            scratch.read_at.offset.eq(offset),
            scratch.write_at.base.eq(base),
            scratch.write_at.offset.eq(oldest),
            scratch.value.eq(total[: LEVEL.bits]),
            self.o.payload.eq(total),
            self.busy.eq(~fsm.ongoing("idle")),
        ]
        return m
