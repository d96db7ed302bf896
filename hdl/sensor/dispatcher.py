"""Giving each window a turn at the datapath."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import valid_chain
from ni1000.hdl.protocol.payloads import BEAT, lesson_layout
from ni1000.hdl.store.model_kind import runs_learner
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec.config import Config
from ni1000.spec.words import WORD_BITS

SETTLING = 4  # cycles for the model's sizes to follow a lesson


class Dispatcher(wiring.Component):
    """Takes the datapath for one window at a time, as a request of one vector would.

    The window is taught if a label has come since the last one began, and otherwise classified. A
    host's requests and the windows take turns.
    """

    shape: View  # the loaded model's; a label is dropped if its kind does not learn
    label_valid: Signal  # a label comes
    label_class: Signal  # its class. One that the core lacks makes a counter-example
    i: stream.Interface  # the words of each window
    claims: Signal  # no request may begin
    is_taken: Signal  # a request has the datapath; it must be set a cycle after one begins
    holds: Signal  # the window has the datapath
    restart: Signal  # pulses to reset the datapath in the next cycle
    lesson: View  # for the datapath; clear unless the window is being taught
    o: stream.Interface  # the words, for the datapath
    answered: Signal  # pulses as the last word of the window's answer leaves the datapath

    latency = 4  # from a window's first word to the datapath, if that is free
    overhead = latency + SETTLING + 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                **{name: In(1) for name in ("label_valid", "is_taken", "answered")},
                "label_class": In(range(config.classes)),
                "i": In(stream.Signature(BEAT)),
                **{name: Out(1) for name in ("claims", "holds", "restart")},
                "lesson": Out(lesson_layout(config)),
                "o": Out(stream.Signature(WORD_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, lesson = self._config, self.lesson
        pending, label, sends = Signal(), Signal.like(self.label_class), Signal()
        settled = valid_chain(m, self.answered, SETTLING, "settled")[-1]
        with m.FSM():
            with m.State("idle"), m.If(self.i.valid):
                m.d.sync += self.claims.eq(1)
                m.next = "wait"
            with m.State("wait"), m.If(~self.is_taken):
                m.d.sync += self.holds.eq(1)
                m.next = "restart"
                with m.If(~self.i.valid):  # a load has emptied the raw path
                    m.d.sync += [self.claims.eq(0), self.holds.eq(0)]
                    m.next = "idle"
            with m.State("restart"):
                learns = runs_learner(config, self.shape)
                m.d.comb += self.restart.eq(1)
                m.d.sync += [pending.eq(0), lesson.learn.eq(pending & learns)]
                m.d.sync += [lesson.label.eq(label), lesson.labelled.eq(label < config.classes)]
                m.next = "reset"
            with m.State("reset"):
                m.d.sync += sends.eq(1)
                m.next = "answer"
            with m.State("answer"), m.If(settled):
                m.d.sync += [self.claims.eq(0), self.holds.eq(0), lesson.learn.eq(0)]
                m.next = "idle"
        with m.If(self.label_valid):
            m.d.sync += [pending.eq(1), label.eq(self.label_class)]
        with m.If(self.i.valid & self.i.ready & self.i.payload.last):
            m.d.sync += sends.eq(0)
        m.d.comb += [
            self.o.valid.eq(self.i.valid & sends),
            self.o.payload.eq(self.i.payload.data),
            self.i.ready.eq(self.o.ready & sends),
        ]
        return m
