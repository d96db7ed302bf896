"""The handler of ``CLASSIFY``."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.credit import up_or_down
from ni1000.hdl.front_end.payloads import INTAKE
from ni1000.hdl.protocol.payloads import SECTIONS
from ni1000.hdl.protocol.request import REQUEST, Request, has_option, unknown_options, wrong_width
from ni1000.hdl.store.payloads import runs, shape_layout
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section, Status
from ni1000.spec.words import WORD_BITS

# The input pauses while 2**IN_FLIGHT_BITS vectors await their answers. A pipeline that is not
# stalled holds fewer, so this costs no speed. It only keeps the counter from overflowing: once the
# input has paused, at most four more vectors, those of the input buffer, can be counted.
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
    intake: View  # the front end's state
    answered: Signal  # pulses after each vector's last answer word has passed the packer

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "request": In(REQUEST),
                "shape": In(shape_layout(config)),
                "loaded": In(1),
                "sections": Out(SECTIONS),
                "samples": Out(stream.Signature(WORD_BITS)),
                "intake": In(INTAKE),
                "answered": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, command, intake = self.request, self.request.command, self.intake
        is_wrong_width = wrong_width(m, command, self.shape)
        has_scores = runs(self._config, self.shape, _has_scores)

        with m.If(unknown_options(command, Section)):
            m.d.comb += request.refusal.eq(Status.BAD_HEADER)
        with m.Elif(~self.loaded):
            m.d.comb += request.refusal.eq(Status.NO_MODEL)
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
            ]
        with m.Elif(request.finish & request.done):
            m.d.sync += self.sections.eq(0)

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
        return m
