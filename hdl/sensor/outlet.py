"""The port for answers."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.protocol.payloads import BEAT, lesson_layout
from ni1000.hdl.store.model_kind import runs
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Verdict
from ni1000.spec.sensor import detail_place
from ni1000.spec.words import WORD_BITS


class Outlet(wiring.Component):
    """Gathers the words of an answer with details, or of a lesson, into one transfer."""

    shape: View  # the loaded model's; its kind says which word is the detail
    lesson: View  # whether the window is being taught, and as which class
    i: stream.Interface  # the words
    answer_valid: Signal  # a cycle after the last word, and until `answer_ready`
    answer_ready: Signal  # takes the answer
    answer_class: Signal  # the best class, or the one that was taught
    answer_verdict: Signal  # for a lesson, unknown if the memory was full
    answer_detail: Signal  # the margin, the nearest prototype's distance, or the lesson's word
    answer_taught: Signal  # the window was taught, and not classified

    latency = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "lesson": In(lesson_layout(config)),
                "i": In(stream.Signature(BEAT)),
                **{name: Out(1) for name in ("answer_valid", "answer_taught")},
                "answer_ready": In(1),
                "answer_class": Out(range(config.classes)),
                "answer_verdict": Out(packets.RESULT.fields["verdict"].bits),
                "answer_detail": Out(WORD_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, word, taught = self._config, self.i.payload, self.lesson.learn
        due = Signal(max(map(detail_place, config.kinds)) + 1, init=1)  # one-hot
        result, full = layouts.word(packets.RESULT)(word.data), Signal()
        is_detail = taught
        for place in sorted({detail_place(kind) for kind in config.kinds}):

            def has_it_there(kind: Kind, place: int = place) -> bool:
                return detail_place(kind) == place

            is_detail |= due[place] & runs(config, self.shape, has_it_there)

        with m.If(self.answer_ready):
            m.d.sync += self.answer_valid.eq(0)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [due.eq(Mux(word.last, 1, due << 1)), self.answer_valid.eq(word.last)]
            with m.If(due[0]):
                verdict = Mux(full, Verdict.UNKNOWN, Verdict.IDENTIFIED)
                m.d.sync += [
                    self.answer_class.eq(Mux(taught, self.lesson.label, result.best)),
                    self.answer_verdict.eq(Mux(taught, verdict, result.verdict)),
                    self.answer_taught.eq(taught),
                ]
            with m.If(is_detail):
                m.d.sync += self.answer_detail.eq(word.data)
        m.d.comb += [
            self.i.ready.eq(~self.answer_valid),
            full.eq(layouts.word(packets.LESSON)(word.data).full),
        ]
        return m
