"""The handler of ``CLASSIFY`` and ``CLASSIFY_RAW``."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.credit import up_or_down
from ni1000.hdl.blocks.pipeline import register, valid_chain
from ni1000.hdl.front_end.payloads import INTAKE
from ni1000.hdl.front_end.raw.path import FEED
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.protocol.payloads import BEAT, SECTIONS
from ni1000.hdl.protocol.request import REQUEST, Request, has_option, unknown_options, wrong_width
from ni1000.hdl.store.model_kind import runs
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Opcode, RawOption, Section, Status
from ni1000.spec.words import WORD_BITS

# The input pauses while 2**IN_FLIGHT_BITS vectors await their answers. A pipeline that is not
# stalled holds fewer, so this costs no speed. It only keeps the counter from overflowing: once the
# input has paused, only the few vectors in the front end's pipeline can still be counted.
IN_FLIGHT_BITS = 5


def _has_scores(kind: Kind) -> bool:
    return Section.SCORES in kind.answer.sections


class ClassifyHandler(wiring.Component):
    """Passes the request's vectors to the datapath, and is done when all have been answered.

    After an illegal value, the earlier vectors are still answered and the rest are dropped.
    """

    request: Request  # from the decoder
    shape: View  # the loaded model's, to check the request's width and options against
    loaded: Signal  # there is a whole model; without one it refuses the request
    # the request's options, from the cycle after `start` until it is done; else zero
    sections: View
    samples: stream.Interface  # the body's words, for the front end
    direct: Signal  # those words are vectors, so a wide port may give them several at a time
    intake: View  # the front end's state
    answered: Signal  # pulses after each vector's last answer word has passed the packer
    # Only if it serves CLASSIFY_RAW too:
    header: View  # the front end's, to check the request's width against
    feed: Any  # the body's raw values, for the raw path
    windows: stream.Interface  # the vectors that the raw path makes of them

    def __init__(self, config: Config, raw: Sizes | None = None) -> None:
        self._config, self._raw = config, raw
        more = {}
        if raw:
            more = {"header": In(raw.header), "feed": Out(FEED)}
            more |= {"windows": In(stream.Signature(BEAT))}
        super().__init__(
            {
                "request": In(REQUEST),
                "shape": In(shape_layout(config)),
                "loaded": In(1),
                "sections": Out(SECTIONS),
                "samples": Out(stream.Signature(WORD_BITS)),
                "direct": Out(1),
                "intake": In(INTAKE),
                "answered": In(1),
                **more,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, command, intake = self.request, self.request.command, self.intake
        is_wrong_width = wrong_width(m, command, self.shape)
        has_scores = runs(self._config, self.shape, _has_scores)

        is_unknown, is_raw = unknown_options(command, Section), Signal()
        if self._raw:
            m.d.sync += is_raw.eq(command.opcode == Opcode.CLASSIFY_RAW)
            wrong_channels = register(m, command.width != self.header.last_channel + 1, "channels")
            is_wrong_width = Mux(is_raw, wrong_channels, is_wrong_width)
            is_unknown = (command.options & ~sum(Section) & ~RawOption.CONTINUE.value).any()
            is_unknown |= has_option(command, RawOption.CONTINUE) & ~is_raw

        with m.If(is_unknown):
            m.d.comb += request.refusal.eq(Status.BAD_HEADER)
        with m.Elif(~self.loaded):
            m.d.comb += request.refusal.eq(Status.NO_MODEL)
        with m.Elif(is_raw & ~self.shape.front_end if self._raw else 0):
            m.d.comb += request.refusal.eq(Status.WRONG_KIND)
        with m.Elif(is_wrong_width):
            m.d.comb += request.refusal.eq(Status.WRONG_WIDTH)
        with m.Elif(has_option(command, Section.SCORES) & ~has_scores):
            m.d.comb += request.refusal.eq(Status.WRONG_KIND)

        has_neurons = ~self.shape.empty
        if self._config.layers:
            has_neurons |= self.shape.layered
        with m.If(request.start):
            m.d.sync += [
                self.sections.details.eq(has_option(command, Section.DETAILS)),
                self.sections.scores.eq(has_option(command, Section.SCORES)),
                self.sections.trace.eq(has_option(command, Section.TRACE) & has_neurons),
                self.direct.eq(~is_raw),
            ]
        with m.Elif(request.finish & request.done):
            m.d.sync += [self.sections.eq(0), self.direct.eq(0)]

        in_flight = Signal(IN_FLIGHT_BITS + 1)
        with m.If(intake.accepted != self.answered):
            m.d.sync += in_flight.eq(up_or_down(in_flight, intake.accepted))
        m.d.sync += request.done.eq(request.finish & ~intake.busy & (in_flight == 0))
        m.d.comb += [
            self.samples.payload.eq(request.body.payload),
            self.samples.valid.eq(request.body.valid & ~in_flight[-1]),
            request.body.ready.eq((self.samples.ready & ~in_flight[-1]) | intake.illegal),
        ]

        with m.If(intake.illegal):
            m.d.comb += request.status.eq(Status.ILLEGAL_VALUE)
        with m.Elif(intake.partial):
            m.d.comb += request.status.eq(Status.BAD_LENGTH)
        if self._raw:
            self._take_raw(m, is_raw, in_flight[-1])
        return m

    def _take_raw(self, m: Module, is_raw: Value, is_full: Value) -> None:
        """Send the body through the raw path, a value at a time, and its windows on.

        A reset ends the recording. So does a faulty body, as it may have stopped in mid-reading.
        """
        request, body, feed, windows = self.request, self.request.body, self.feed, self.windows
        second, partial, fed = Signal(), Signal(), valid_chain(m, feed.valid, 1, "fed")
        begins = request.start & ~has_option(request.command, RawOption.CONTINUE)
        fails = request.finish & request.done & (partial | request.broken)
        restart = Signal(init=1)
        m.d.sync += restart.eq(is_raw & (begins | fails))
        m.d.comb += feed.restart.eq(restart)
        with m.If(restart):
            m.d.sync += [second.eq(0), partial.eq(0)]
        with m.If(feed.valid):
            m.d.sync += [second.eq(~second & ~feed.ends_reading), partial.eq(~feed.ends_reading)]

        has_room = feed.room & ~feed.restart
        m.d.comb += feed.data.eq(body.payload.word_select(second, len(feed.data)))
        with m.If(is_raw):
            m.d.comb += [
                feed.valid.eq(body.valid & has_room),
                body.ready.eq(has_room & (second | feed.ends_reading)),
                self.samples.payload.eq(windows.payload.data),
                self.samples.valid.eq(windows.valid & ~is_full),
                windows.ready.eq(self.samples.ready & ~is_full),
            ]
            with m.If(fed | feed.busy):
                m.d.sync += request.done.eq(0)
            with m.If(partial):
                m.d.comb += request.status.eq(Status.BAD_LENGTH)
