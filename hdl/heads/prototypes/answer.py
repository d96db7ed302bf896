"""One sample's answer, word by word."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.queue import Queue
from ni1000.hdl.heads.prototypes import payloads
from ni1000.hdl.protocol.payloads import BEAT, SECTIONS
from ni1000.hdl.store.model_kind import runs_kind
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec import packets
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import NONE, Verdict

SAMPLES = 2  # in flight at once: one being answered, and one in the fabric or waiting


class Answer(wiring.Component):
    """Works out the verdict by the rule of the model's kind, and sends the answer's words.

    The order is the result word, two words for each neighbour, and the scores. The last two are
    sent only if the request asks for them.
    """

    shape: View  # the loaded model's; it gives the kind and the number of neighbours
    sections: View  # the optional sections to send; steady during a request
    neighbours: View  # the nearest prototypes; steady from `vote` until the sample's last word
    # whether several classes fired; once for each sample, before its `vote`
    census: stream.Interface
    vote: stream.Interface  # starts an answer; its payload must stay until the sample's last word
    densest: stream.Interface  # PRCE only: the class with the highest score
    scores: stream.Interface  # PRCE only: each class's score, which it passes on to `o`
    o: stream.Interface  # the answer's words; `last` ends each sample's

    latency = 2  # from the vote to the result word; for PRCE, from `densest`
    densest_wait = 1  # PRCE looks at `densest` no sooner than this many cycles after the vote

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "sections": In(SECTIONS),
                "neighbours": In(payloads.neighbours(config)),
                "census": In(layouts.flow(payloads.census(config))),
                "vote": In(layouts.flow(payloads.choice(config))),
                "densest": In(stream.Signature(payloads.choice(config))),
                "scores": In(stream.Signature(BEAT)),
                "o": Out(stream.Signature(BEAT)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, wanted, out = self._config, self.sections, self.o.payload
        m.submodules.several = several = Queue(1, SAMPLES)
        m.d.comb += [
            several.i.valid.eq(self.census.valid),
            several.i.payload.eq(self.census.payload.several),
        ]
        is_rce = runs_kind(config, self.shape, Kind.RCE)
        is_prce = runs_kind(config, self.shape, Kind.PRCE)

        vote, densest = self.vote.payload, self.densest.payload
        unknown = (
            vote.none | (is_rce & self.neighbours.ranked[0].demoted) | (is_prce & densest.none)
        )
        uncertain = Mux(is_prce, densest.tied, Mux(is_rce, several.o.payload, vote.tied))
        if_known = Mux(uncertain, Verdict.UNCERTAIN, Verdict.IDENTIFIED)
        result = layouts.signal(layouts.word(packets.RESULT), "result")

        rank = Signal(layouts.index(config.ranks))
        neighbour = layouts.signal(payloads.neighbour(config), "neighbour")
        exists, pair = Signal(), layouts.signal(layouts.word(packets.NEIGHBOUR), "pair")
        m.d.comb += [pair.label.eq(neighbour.label), pair.prototype.eq(neighbour.index)]
        last_rank = Signal()

        def go_on(then: str) -> None:
            with m.If(self.o.ready):
                m.next = then
                with m.If(out.last):
                    m.next = "wait"

        with m.FSM():
            with m.State("wait"), m.If(self.vote.valid):
                m.next = "judge"
                with m.If(is_prce):
                    m.next = "densities"
            with m.State("densities"), m.If(self.densest.valid):
                m.next = "judge"
            with m.State("judge"):
                m.d.comb += [self.densest.ready.eq(1), several.o.ready.eq(1)]
                m.d.sync += [
                    rank.eq(0),
                    result.best.eq(Mux(is_prce & ~unknown, densest.best, vote.best)),
                    result.verdict.eq(Mux(unknown, Verdict.UNKNOWN, if_known)),
                ]
                m.next = "result"
            with m.State("result"):
                m.d.comb += [self.o.valid.eq(1), out.data.eq(result)]
                m.d.comb += out.last.eq(~wanted.details & ~wanted.scores)
                with m.If(wanted.details):
                    go_on("fetch")
                with m.Else():
                    go_on("scores")
            with m.State("fetch"):
                m.d.sync += [rank.eq(rank + 1), last_rank.eq(rank + 1 == self.shape.neighbours)]
                m.d.sync += neighbour.eq(self.neighbours.ranked[rank])
                m.d.sync += exists.eq(self.neighbours.used.bit_select(rank, 1))
                m.next = "neighbour"
            with m.State("neighbour"):
                m.d.comb += [self.o.valid.eq(1), out.data.eq(Mux(exists, pair, NONE))]
                go_on("distance")
            with m.State("distance"):
                m.d.comb += [self.o.valid.eq(1), out.data.eq(Mux(exists, neighbour.distance, NONE))]
                m.d.comb += out.last.eq(last_rank & ~wanted.scores)
                with m.If(last_rank):
                    go_on("scores")
                with m.Else():
                    go_on("fetch")
            with m.State("scores"):
                m.d.comb += [self.o.valid.eq(self.scores.valid), out.eq(self.scores.payload)]
                m.d.comb += self.scores.ready.eq(self.o.ready)
                with m.If(self.scores.valid):
                    go_on("scores")
        return m
