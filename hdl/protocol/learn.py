"""The handler of ``LEARN``."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.front_end.payloads import INTAKE
from ni1000.hdl.protocol.payloads import lesson_layout
from ni1000.hdl.protocol.request import REQUEST, Request, has_option, unknown_options, wrong_width
from ni1000.hdl.store.model_kind import runs_learner
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.packets import LearnOption, Status
from ni1000.spec.words import WORD_BITS


class LearnHandler(wiring.Component):
    """Passes labelled vectors to the datapath, each only after the one before is answered.

    So each vector sees every change that the earlier ones made. After an illegal value or label,
    the earlier vectors stay learned and the rest are dropped.
    """

    request: Request  # from the decoder
    shape: View  # the loaded model's, to check its kind and the request's width against
    loaded: Signal  # there is a whole model; without one it refuses the request
    # the options and the label; steady from a vector's first word until it is answered
    lesson: View
    samples: stream.Interface  # the vectors' words without their labels, for the front end
    intake: View  # the front end's state
    answered: Signal  # pulses after each vector's answer word has passed the packer

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "request": In(REQUEST),
                "shape": In(shape_layout(config)),
                "loaded": In(1),
                "lesson": Out(lesson_layout(config)),
                "samples": Out(stream.Signature(WORD_BITS)),
                "intake": In(INTAKE),
                "answered": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, lesson = self.request, self.lesson
        command, body = request.command, request.body
        is_wrong_width = wrong_width(m, command, self.shape)
        counts, restarts = (has_option(command, option) for option in LearnOption)
        with m.If(unknown_options(command, LearnOption) | (restarts & ~counts)):
            m.d.comb += request.refusal.eq(Status.BAD_HEADER)
        with m.Elif(~self.loaded):
            m.d.comb += request.refusal.eq(Status.NO_MODEL)
        with m.Elif(~runs_learner(self._config, self.shape)):
            m.d.comb += request.refusal.eq(Status.WRONG_KIND)
        with m.Elif(is_wrong_width):
            m.d.comb += request.refusal.eq(Status.WRONG_WIDTH)

        word, legal = layouts.word(packets.LABEL)(body.payload), Signal()
        labelled = word.label.as_unsigned() < self._config.classes
        with m.FSM() as fsm:
            with m.State("label"):
                m.d.comb += body.ready.eq(1)
                with m.If(body.valid):
                    m.d.sync += [lesson.label.eq(word.label), lesson.labelled.eq(labelled)]
                    m.d.sync += legal.eq(
                        (labelled | (word.label == packets.NONE)) & ~word.reserved.any()
                    )
                    m.next = "check"
            with m.State("check"):
                m.next = "drop"
                with m.If(legal):
                    m.next = "vector"
            with m.State("vector"):
                m.d.comb += [self.samples.valid.eq(body.valid), body.ready.eq(self.samples.ready)]
                with m.If(body.valid & body.ready & self.intake.ends):
                    m.next = "wait"
                with m.Elif(request.finish & request.done):
                    m.next = "label"
            with m.State("wait"):
                with m.If(self.intake.illegal):
                    m.next = "drop"
                with m.Elif(self.answered):
                    m.d.sync += lesson.restart.eq(0)
                    m.next = "label"
            with m.State("drop"):
                m.d.comb += body.ready.eq(1)
                with m.If(request.finish & request.done):
                    m.next = "label"

        with m.If(request.start):
            m.d.sync += [
                lesson.learn.eq(~counts),
                lesson.count.eq(counts),
                lesson.restart.eq(restarts),
            ]
        with m.Elif(request.finish & request.done):
            m.d.sync += [lesson.learn.eq(0), lesson.count.eq(0), lesson.restart.eq(0)]
        working = fsm.ongoing("check") | fsm.ongoing("wait") | self.intake.busy
        m.d.sync += request.done.eq(request.finish & ~working)
        m.d.comb += self.samples.payload.eq(body.payload)
        with m.If(fsm.ongoing("drop") | self.intake.illegal):
            m.d.comb += request.status.eq(Status.ILLEGAL_VALUE)
        with m.Elif(fsm.ongoing("vector")):
            m.d.comb += request.status.eq(Status.BAD_LENGTH)
        return m
