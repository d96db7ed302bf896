"""One sample's answer, word by word."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.credit import Credit
from ni1000.hdl.blocks.pipeline import LUT_RAM, register
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.heads.mlp import payloads
from ni1000.hdl.protocol.payloads import BEAT, SECTIONS
from ni1000.spec import formats, packets
from ni1000.spec.config import Config

SAMPLES = 2


class Answer(wiring.Component):
    """Buffers the results of ``SAMPLES`` samples and sends the sections that were asked for.

    The order is the result word, the margin, and then for each class its score and, in a trace, its
    sum. To ``save_rams``, it buffers one sample if those are asked for.
    """

    sections: View  # the optional sections to send; change it only just before a reset
    room: Signal  # it can buffer one more sample's results
    claim: Signal  # takes that room; it pulses as the sample enters the output layer
    decisions: stream.Interface  # each sample's best class, margin and verdict
    sums: stream.Interface  # each class's sum in order; `last` ends a sample's
    scores: stream.Interface  # each class's score, no earlier than its sum
    o: stream.Interface  # the answer's words; `last` ends each sample's

    # from a decision to its result word; a `Queue` of 2 is a skid buffer
    latency = SkidBuffer.latency

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "sections": In(SECTIONS),
                "room": Out(1),
                "claim": In(1),
                "decisions": In(layouts.flow(payloads.decision(config))),
                "sums": In(layouts.flow(layouts.sequence(payloads.class_sum(config)))),
                "scores": In(layouts.flow(layouts.number(formats.SIGMOID_OUTPUT))),
                "o": Out(stream.Signature(BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, out = self._config, self.o.payload
        wanted = register(m, self.sections, "wanted")  # registered, because the wires are long
        per_class = wanted.scores | wanted.trace
        m.submodules.free = free = Credit(SAMPLES)
        m.submodules.decisions = decisions = Queue(payloads.decision(config), SAMPLES)
        wiring.connect(m, wiring.flipped(self.decisions), decisions.i)
        classes = self._classes(m, per_class)
        decision, scored = decisions.o.payload, classes.payload
        result = layouts.signal(layouts.word(packets.RESULT), "result")
        sent = self.o.valid & self.o.ready
        m.d.sync += free.give.eq(sent & out.last)
        m.d.comb += [
            self.room.eq(free.available),
            free.take.eq(self.claim),
            result.best.eq(decision.best),
            result.verdict.eq(decision.verdict),
        ]
        if config.save_rams:
            m.submodules.alone = alone = Credit(1)
            m.d.comb += [
                alone.take.eq(self.claim & per_class),
                alone.give.eq(free.give & per_class),
            ]
            m.d.comb += self.room.eq(free.available & alone.available)

        second_word = Signal()  # of the decision, or of a class
        with m.FSM():
            with m.State("decision"):
                ends = second_word | ~wanted.details
                m.d.comb += [self.o.valid.eq(decisions.o.valid), out.last.eq(ends & ~per_class)]
                m.d.comb += out.data.eq(Mux(second_word, decision.margin, result))
                with m.If(sent):
                    m.d.sync += second_word.eq(~ends)
                    m.d.comb += decisions.o.ready.eq(ends)
                    with m.If(ends & per_class):
                        m.next = "classes"
            with m.State("classes"):
                sends_sum = second_word | ~wanted.scores
                ends = sends_sum | ~wanted.trace
                m.d.comb += [self.o.valid.eq(classes.valid), out.last.eq(ends & scored.last)]
                m.d.comb += out.data.eq(Mux(sends_sum, scored.sum, scored.score))
                with m.If(sent):
                    m.d.sync += second_word.eq(~ends)
                    m.d.comb += classes.ready.eq(ends)
                    with m.If(out.last):
                        m.next = "decision"
        return m

    def _classes(self, m: Module, wanted: Value) -> stream.Interface:
        """Pair each sum with its score, which comes later.

        Two queues take less area than a delay line and one queue.
        """
        config = self._config
        depth, style = (
            (config.classes, LUT_RAM) if config.save_rams else (SAMPLES * config.classes, None)
        )
        m.submodules.sums = sums = Queue(self.sums.payload.shape(), depth, style)
        m.submodules.scores = scores = Queue(self.scores.payload.shape(), depth, style)
        # A queue may be block RAM, whose output is too slow to feed the answer's multiplexers
        # directly, so `held` registers it.
        classes = stream.Signature(payloads.scored_class(config)).create(path=("classes",))
        held = layouts.signal(classes.payload.shape(), "held", reset_less=True)
        moves = ~classes.valid | classes.ready
        for source, fifo in ((self.sums, sums), (self.scores, scores)):
            m.d.comb += [fifo.i.valid.eq(source.valid & wanted), fifo.i.payload.eq(source.payload)]
            m.d.comb += fifo.o.ready.eq(moves & scores.o.valid)
        with m.If(moves):
            m.d.sync += [
                classes.valid.eq(scores.o.valid),
                held.sum.eq(sums.o.payload.data),
                held.last.eq(sums.o.payload.last),
                held.score.eq(scores.o.payload),
            ]
        m.d.comb += classes.payload.eq(held)
        return classes
