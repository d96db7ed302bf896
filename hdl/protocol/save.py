"""The handler of ``SAVE``."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.protocol.payloads import EXCERPT
from ni1000.hdl.protocol.request import REQUEST, Request
from ni1000.hdl.store.model_kind import runs_learner
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.packets import Status


class SaveHandler(wiring.Component):
    """Reads which excerpt of the image the request asks for, and starts the saver.

    The saver starts only after the whole request has been checked, so a faulty one sends no words.
    """

    request: Request  # from the decoder
    shape: View  # the loaded model's, to check that its kind can be saved
    loaded: Signal  # there is a whole model; without one it refuses the request
    excerpt: View  # the words to send; `enable` is set from the end of the body until it is done
    saved: Signal  # the saver has sent the whole excerpt

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "request": In(REQUEST),
                "shape": In(shape_layout(config)),
                "loaded": In(1),
                "excerpt": Out(EXCERPT),
                "saved": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, command, excerpt = self.request, self.request.command, self.excerpt
        with m.If(command.options.any() | command.width.any()):
            m.d.comb += request.refusal.eq(Status.BAD_HEADER)
        with m.Elif(~self.loaded):
            m.d.comb += request.refusal.eq(Status.NO_MODEL)
        with m.Elif(~runs_learner(self._config, self.shape)):
            m.d.comb += request.refusal.eq(Status.WRONG_KIND)

        word = layouts.word(packets.EXCERPT)(request.body.payload)
        taken, illegal = Signal(3), Signal()  # a bit for each of the first three words
        with m.If(request.start):
            m.d.sync += [taken.eq(0), illegal.eq(0)]
        with m.If(request.body.valid):
            m.d.sync += [taken.eq(taken << 1 | 1), illegal.eq(illegal | word.reserved.any())]
            m.d.sync += [excerpt.skip.eq(excerpt.send), excerpt.send.eq(word.words)]

        with m.If(taken != 0b011):
            m.d.comb += request.status.eq(Status.BAD_LENGTH)
        with m.Elif(illegal):
            m.d.comb += request.status.eq(Status.ILLEGAL_VALUE)
        sound = ~request.broken & (request.status == Status.OK)
        m.d.sync += excerpt.enable.eq(request.finish & sound)
        m.d.sync += request.done.eq(request.finish & (~sound | self.saved))
        m.d.comb += request.body.ready.eq(1)
        return m
