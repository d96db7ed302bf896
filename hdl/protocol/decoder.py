"""Framing and routing of requests."""

from collections.abc import Sequence

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.protocol.payloads import BEAT, STATUS
from ni1000.hdl.protocol.request import REQUEST, Request
from ni1000.spec import packets
from ni1000.spec.packets import Opcode, Status


class Decoder(wiring.Component):
    """Takes one request at a time: checks its framing and gives its body to its handler.

    If TLAST is missing at the stated length, it reports the error at once. It then drops words up
    to the next TLAST, and takes the word after that as a new header.

    It is ``shared`` if a sensor takes turns at the datapath. ``leap_words`` is the port's width in
    words: see ``Lookahead``.
    """

    i: stream.Interface  # the words of request packets; `last` is TLAST
    handlers: Sequence[Request]  # `handlers[n]` serves each of `opcodes[n]`
    hold: Signal  # only if it is `shared`: no request may begin
    opened: Signal  # pulses as a request's first word is accepted
    # each request's status, once its handler is done or its header is refused
    outcome: stream.Interface
    busy: Signal  # from the cycle after `opened`, until the outcome is taken and TLAST has come
    # Only if its `leap_words` are several:
    may_leap: Signal  # a body is under way, and more words than those are left in it
    leap: Signal  # with a word of the body: it stands for that many, of which none has `last`

    # From a request's first word to its body's: the six states from "command" to "restart".
    latency = 6

    def __init__(
        self, opcodes: Sequence[Sequence[Opcode]], shared: bool = False, leap_words: int = 1
    ) -> None:
        self._opcodes, self._shared, self._leap_words = opcodes, shared, leap_words
        super().__init__(
            {
                "i": In(stream.Signature(BEAT)),
                "handlers": Out(REQUEST).array(len(opcodes)),
                "opened": Out(1),
                "outcome": Out(stream.Signature(STATUS)),
                "busy": Out(1),
                **({"hold": In(1)} if shared else {}),
                **({"may_leap": Out(1), "leap": In(1)} if leap_words > 1 else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, status = self.i.payload, self.outcome.payload
        request, length = self._route(m), layouts.word(packets.LENGTH)(beat.data)
        left = Signal(length.length.shape(), reset_less=True)
        reserved, final, ended = Signal(), Signal(), Signal()
        refusal = register(m, request.refusal, "refusal")
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += ended.eq(beat.last)

        with m.FSM() as fsm:
            with m.State("command"):
                may_begin = ~self.hold if self._shared else 1
                m.d.comb += [self.i.ready.eq(may_begin), self.opened.eq(self.i.valid & may_begin)]
                with m.If(self.opened):
                    m.d.sync += [request.command.eq(beat.data), status.eq(Status.EARLY_TLAST)]
                    m.next = "length"
                    with m.If(beat.last):
                        m.next = "outcome"
            with m.State("length"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [left.eq(length.length), reserved.eq(length.reserved.any())]
                with m.If(self.i.valid):
                    m.next = "weigh"
            with m.State("weigh"):
                m.d.sync += final.eq(left == 0)
                m.next = "check"
            with m.State("check"):
                m.next = "outcome"
                with m.If(reserved):
                    m.d.sync += status.eq(Status.BAD_HEADER)
                with m.Elif(refusal != Status.OK):
                    m.d.sync += status.eq(refusal)
                with m.Elif(ended != final):
                    m.d.sync += status.eq(Mux(ended, Status.EARLY_TLAST, Status.MISSING_TLAST))
                with m.Else():
                    m.next = "start"
            with m.State("start"):
                m.d.comb += request.start.eq(1)
                m.d.sync += request.broken.eq(0)
                m.next = "restart"
            with m.State("restart"):
                m.next = "finish"
                with m.If(~ended):
                    self._count(m, left, final, 0)
                    m.next = "body"
            with m.State("body"):
                m.d.comb += [
                    request.body.valid.eq(self.i.valid),
                    self.i.ready.eq(request.body.ready),
                ]
                with m.If(self.i.valid & request.body.ready):
                    self._count(m, left, final, 1)
                    if self._leap_words > 1:
                        with m.If(self.leap):
                            self._count(m, left, final, self._leap_words)
                    m.d.sync += request.broken.eq(beat.last != final)
                    with m.If(beat.last | final):
                        m.next = "finish"
                        m.d.sync += [self.may_leap.eq(0)] if self._leap_words > 1 else []
            with m.State("finish"):
                m.d.comb += request.finish.eq(1)
                framing = Mux(ended, Status.EARLY_TLAST, Status.MISSING_TLAST)
                m.d.sync += status.eq(Mux(request.broken, framing, request.status))
                with m.If(request.done):
                    m.next = "outcome"
            with m.State("outcome"):
                m.d.sync += self.outcome.valid.eq(~self.outcome.ready)
                with m.If(self.outcome.ready):
                    m.next = "discard"
            with m.State("discard"):
                m.d.comb += self.i.ready.eq(~ended)
                with m.If(ended):
                    m.next = "command"

        m.d.comb += [request.body.payload.eq(beat.data), self.busy.eq(~fsm.ongoing("command"))]
        return m

    def _count(self, m: Module, left: Signal, final: Signal, taken: int) -> None:
        """Take words from those ``left`` in the body, and note what the rest allow."""
        m.d.sync += [left.eq(left - taken), final.eq(left == taken + 1)]
        if self._leap_words > 1:
            m.d.sync += self.may_leap.eq(~left.matches(*range(taken + self._leap_words + 1)))

    def _route(self, m: Module) -> Request:
        """A ``Request`` that is connected to the handler of the current opcode."""
        request = Request(REQUEST, path=("request",))
        m.d.comb += request.refusal.eq(Status.UNKNOWN_OPCODE)
        for opcodes, handler in zip(self._opcodes, self.handlers, strict=True):
            m.d.comb += [
                handler.command.eq(request.command),
                handler.body.payload.eq(request.body.payload),
                handler.broken.eq(request.broken),
            ]
            matches = request.command.opcode.matches(*opcodes)
            with m.If(matches):
                m.d.comb += request.refusal.eq(handler.refusal)
            with m.If(register(m, matches, f"is_{opcodes[0].name.lower()}")):
                m.d.comb += [
                    handler.start.eq(request.start),
                    handler.body.valid.eq(request.body.valid),
                    handler.finish.eq(request.finish),
                    request.body.ready.eq(handler.body.ready),
                    request.done.eq(handler.done),
                    request.status.eq(handler.status),
                ]
        return request
