"""The nearest prototypes."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout, View
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register, valid_chain
from ni1000.hdl.blocks.serialiser import Serialiser
from ni1000.hdl.heads.prototypes import payloads
from ni1000.hdl.heads.prototypes.ranking import Ranking
from ni1000.hdl.store.model_kind import runs_kind
from ni1000.hdl.store.payloads import shape_layout
from ni1000.spec.config import Config
from ni1000.spec.kinds import Kind


class Nearest(wiring.Component):
    """Ranks each sample's prototypes by distance, then class, then index.

    RCE ranks those that fire first, and learning ranks those of other classes first. Each position
    in a slot has its own ``Ranking``. When a sample ends, their results are copied out and merged
    by one more, so the next sample can follow without a gap.
    """

    shape: View  # the loaded model's; it gives the kind and the number of neighbours
    learning: Signal  # rank the prototypes of other classes first; steady during a request
    i: stream.Interface  # the matches; at most one more sample may come before `release`
    o: stream.Interface  # the nearest prototypes; valid for a cycle, but steady until `release`
    release: Signal  # pulse it when the payload of `o` is no longer needed

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "learning": In(1),
                "i": In(layouts.flow(payloads.matches(config))),
                "o": Out(layouts.flow(payloads.neighbours(config))),
                "release": In(1),
            }
        )

    @staticmethod
    def latency_for(config: Config) -> int:
        """From a sample's last slot to ``o``, if the sample before it has been released."""
        ranked = 1 + Ranking.latency  # after the register of each entry
        last_copy = Serialiser.latency + config.hidden_per_cycle * config.ranks - 1
        return ranked + last_copy + Ranking.latency

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, slot, item = self._config, self.i.payload, payloads.neighbour(self._config)
        count = config.hidden_per_cycle * config.ranks
        m.submodules.copies = copies = Serialiser(
            StructLayout({"data": item, "live": 1}), count, count
        )
        m.submodules.merged = merged = Ranking(item, config.ranks)
        is_rce = runs_kind(config, self.shape, Kind.RCE)
        valid, last = valid_chain(m, self.i.valid, 1), register(m, slot.last, "last")

        for n, match in enumerate(slot.neurons):
            # Each ranking gets its prototypes in order of index and keeps the earlier of two equal
            # ones first, so it need not compare indices.
            ranking = Ranking(item, config.ranks, ignored=item["index"].width)
            m.submodules[f"ranking_{n}"] = ranking
            entry = layouts.signal(item, f"entry_{n}", reset_less=True)
            m.d.sync += [
                entry.index.eq(slot.index << exact_log2(config.hidden_per_cycle) | n),
                entry.label.eq(match.prototype.label),
                entry.distance.eq(match.distance),
                entry.demoted.eq(Mux(self.learning, match.same, is_rce & ~match.fires)),
            ]
            m.d.comb += [
                ranking.i.valid.eq(valid),
                ranking.i.payload.data.eq(entry),
                ranking.i.payload.live.eq(register(m, match.live, f"live_{n}")),
                ranking.i.payload.last.eq(last),
            ]
            for rank in range(config.ranks):
                copy = copies.i.payload[n * config.ranks + rank]
                m.d.comb += [
                    copy.data.eq(ranking.o.ranked[rank]),
                    copy.live.eq(ranking.o.used[rank]),
                ]

        waiting, idle = Signal(), Signal(init=1)
        ranked = (valid & last) | waiting
        m.d.sync += [
            copies.i.valid.eq(ranked & idle),
            waiting.eq(ranked & ~idle),
            idle.eq(self.release | (idle & ~ranked)),
            self.o.valid.eq(merged.i.valid & merged.i.payload.last),
        ]
        listed = Cat(self.shape.neighbours > rank for rank in range(config.ranks))
        m.d.comb += [
            copies.last_index.eq(count - 1),
            merged.i.valid.eq(copies.o.valid),
            merged.i.payload.data.eq(copies.o.payload.data.data),
            merged.i.payload.live.eq(copies.o.payload.data.live),
            merged.i.payload.last.eq(copies.o.payload.last),
            self.o.payload.ranked.eq(merged.o.ranked),
            self.o.payload.used.eq(merged.o.used & register(m, listed, "listed")),
        ]
        return m
