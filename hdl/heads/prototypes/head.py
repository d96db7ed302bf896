"""The prototype head's parts, wired together."""

from amaranth import Module, Value
from amaranth.lib import stream
from amaranth.lib.wiring import connect, flipped

from ni1000.hdl.blocks.credit import Credit
from ni1000.hdl.blocks.merge import Merge
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.heads.head import Head
from ni1000.hdl.heads.prototypes.answer import SAMPLES, Answer
from ni1000.hdl.heads.prototypes.census import Census
from ni1000.hdl.heads.prototypes.committer import Committer
from ni1000.hdl.heads.prototypes.densities import Densities
from ni1000.hdl.heads.prototypes.matcher import Matcher
from ni1000.hdl.heads.prototypes.nearest import Nearest
from ni1000.hdl.heads.prototypes.updater import Updater
from ni1000.hdl.heads.prototypes.vote import Vote
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.hdl.store.model_kind import runs_kind
from ni1000.spec.config import Config
from ni1000.spec.families.prototypes import FAMILY
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import Shape


class PrototypeHead(Head):
    """Classifies each sample by its nearest prototypes, or learns it as the ``lesson`` says."""

    family = FAMILY

    @staticmethod
    def first_word(config: Config, shape: Shape, last_slot: int) -> int:
        matched = last_slot + Matcher.latency
        decided = matched + Nearest.latency_for(config) + Vote.latency_for(config)
        if shape.kind is Kind.PRCE:
            densest = Densities.first_choice(config, shape.classes, matched)
            decided = max(decided + Answer.densest_wait, densest)
        return decided + Answer.latency + Merge.latency

    @staticmethod
    def first_room(config: Config, shape: Shape) -> int:
        return Densities.first_room(shape.classes) if shape.kind is Kind.PRCE else 0

    @staticmethod
    def multipliers(config: Config) -> int:
        return config.hidden_per_cycle * Densities.multipliers * (Kind.PRCE in config.kinds)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.vacant = vacant = Credit(SAMPLES)
        m.submodules.matcher = matcher = Matcher(config)
        m.submodules.census = census = Census(config)
        m.submodules.nearest = nearest = Nearest(config)
        m.submodules.vote = vote = Vote(config)
        m.submodules.answer = answer = Answer(config)
        m.submodules.updater = updater = Updater(config)
        m.submodules.committer = committer = Committer(config)
        m.submodules.merge = merge = Merge(BEAT, 2)

        connect(m, flipped(self.i), matcher.i)
        for consumer in (census, nearest, updater):
            connect(m, matcher.o, consumer.i)
        connect(m, nearest.o, committer.i)
        connect(m, committer.taught, flipped(self.taught))
        connect(m, census.o, answer.census)
        connect(m, vote.o, answer.vote)
        connect(m, committer.learned, flipped(self.learned))
        for source, sink in zip((answer.o, committer.o), merge.i, strict=True):
            connect(m, source, sink)
        connect(m, merge.o, flipped(self.o))

        m.d.comb += [p.shape.eq(self.shape) for p in (matcher, nearest, answer)]
        m.d.comb += [p.settings.eq(self.settings) for p in (matcher, updater, committer)]
        m.d.comb += [p.lesson.eq(self.lesson) for p in (matcher, updater, committer)]
        m.d.comb += matcher.records.eq(self.records)
        for activation, match in zip(
            self.activations.payload, matcher.o.payload.neurons, strict=True
        ):
            m.d.comb += activation.eq(match.fires)

        classifying = register(m, ~self.lesson.learn & ~self.lesson.count, "classifying")
        room: Value = vacant.available
        if Kind.PRCE in config.kinds:
            room &= self._densities(m, classifying, matcher.o, answer)
        sent = [out.valid & out.ready & out.payload.last for out in (answer.o, committer.o)]
        m.d.sync += vacant.give.eq(sent[0] | sent[1])
        m.d.comb += [
            self.room.eq(room | ~self.opens),
            vacant.take.eq(self.claim & self.opens),
            nearest.release.eq(vacant.give),
            nearest.learning.eq(self.lesson.learn),
            vote.i.valid.eq(nearest.o.valid & classifying),
            vote.i.payload.eq(nearest.o.payload),
            answer.neighbours.eq(nearest.o.payload),
            answer.sections.eq(self.sections),
            self.activations.valid.eq(matcher.o.valid),
            census.changed.eq(updater.changed),
            committer.census.eq(census.o.payload),
            committer.full.eq(self.full),
            self.update.eq(updater.o),
        ]
        return m

    def _densities(
        self, m: Module, classifying: Value, matches: stream.Interface, answer: Answer
    ) -> Value:
        """Add PRCE's blocks, and return whether they have room for a sample."""
        m.submodules.densities = densities = Densities(self._config)
        is_prce = runs_kind(self._config, self.shape, Kind.PRCE)
        scoring = register(m, is_prce & classifying, "scoring")
        connect(m, densities.choice, answer.densest)
        connect(m, densities.scores, answer.scores)
        m.d.comb += [
            densities.shape.eq(self.shape),
            densities.settings.eq(self.settings),
            densities.wanted.eq(self.sections.scores),
            densities.claim.eq(self.claim & self.opens & scoring),
            densities.i.valid.eq(matches.valid & scoring),
            densities.i.payload.eq(matches.payload),
        ]
        return densities.room | ~scoring


HEAD = PrototypeHead
