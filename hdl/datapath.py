"""The datapath, from a request's body to its answer's words.

    image ──→ loader ─┬─ settings, records ──────────────────────────┐
                      ↓ weights                                      ↓
    samples ─────→ front end ──→ weight store ──→ fabric ─────→ a head ──→ collector ──→ o
                      └───────────── samples ──────↑  └──→ tracer, saver ─────↑

The only data that flow back are the records that a head writes when it learns, and a layer's
output, which ``layer_wiring`` takes from the fabric to the front end.
"""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.front_end.payloads import INTAKE, leap_port
from ni1000.hdl.heads.head import Head, head_of
from ni1000.hdl.layer_wiring import Blocks, add_layers
from ni1000.hdl.product import Product
from ni1000.hdl.protocol.collector import Collector
from ni1000.hdl.protocol.payloads import BEAT, EXCERPT, SECTIONS, lesson_layout
from ni1000.hdl.protocol.saver import Saver
from ni1000.hdl.protocol.tracer import Tracer
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.descriptor import table_port
from ni1000.hdl.store.loader import Loader
from ni1000.hdl.store.model_kind import needs_plus, of_family, runs_family
from ni1000.hdl.store.payloads import (
    IMAGE_BYTE,
    LOAD_PROGRESS,
    SECTION,
    layer_layout,
    place_layout,
    shape_layout,
    shared_record_bits,
)
from ni1000.hdl.store.records import Records
from ni1000.hdl.store.weights import WeightStore
from ni1000.spec.config import Config
from ni1000.spec.family import Family
from ni1000.spec.words import WORD_BITS


class Datapath(wiring.Component):
    """The memories, the fabric, and a head for each family of models that the core runs.

    The heads that the loaded model does not use are held in reset. Reset the whole datapath as each
    CLASSIFY, LEARN or SAVE starts, and once for each image, however many LOAD packets carry it. The
    memories and the settings keep their contents. A fixed model has no loader, tracer or saver.
    """

    shape: View  # the loaded model's kind and sizes
    layer: View  # the layer that the fabric runs
    free: View  # where the next new neuron goes in the memories
    stored: Signal  # pulses when that neuron has been written
    image: stream.Interface  # LOAD: the image, from after its shape
    progress: View  # LOAD: whether the image is complete, too long or illegal
    samples: stream.Interface  # CLASSIFY and LEARN: the words of the vectors
    leap: Any  # CLASSIFY, only with a wide port: several of those words at once
    intake: View  # the front end's state, as it takes weights or samples
    sections: View  # CLASSIFY: the optional sections to include in each answer
    lesson: View  # LEARN: what to do with the current vector; steady until it is answered
    taught: stream.Interface  # LEARN: the class of each vector that was learned
    excerpt: View  # SAVE: the part of the image to send
    saved: Signal  # SAVE: the whole excerpt has gone to the collector
    o: stream.Interface  # the answers; `last` ends each vector's
    # Only with a front end that can be loaded:
    section: Any  # its memory, for LOAD and SAVE
    pause: Signal  # SAVE needs that memory
    # Only with layers:
    loaded: Signal  # there is a whole model; if not, the vectors that come are weights
    table: Any  # reads the loaded model's table of layers
    current: View  # the layer that is being loaded or run, in place of `layer`
    changing: Signal  # that is not valid yet
    layer_stored: Signal  # with `stored`: that neuron is its layer's last

    def __init__(self, config: Config, contents: Contents, product: Product) -> None:
        self._config, self._contents, self._product = config, contents, product
        layers = {"loaded": In(1), "table": Out(table_port(config))}
        layers |= {"current": Out(layer_layout(config)), "changing": Out(1), "layer_stored": Out(1)}
        has_section = config.coefficients and not contents.fixed
        super().__init__(
            {
                "shape": In(shape_layout(config)),
                "layer": In(layer_layout(config)),
                "free": In(place_layout(config)),
                "stored": Out(1),
                "image": In(layouts.flow(IMAGE_BYTE)),
                "progress": Out(LOAD_PROGRESS),
                "samples": In(stream.Signature(WORD_BITS)),
                "intake": Out(INTAKE),
                "sections": In(SECTIONS),
                "lesson": In(lesson_layout(config)),
                "taught": Out(layouts.flow(range(config.classes))),
                "excerpt": In(EXCERPT),
                "saved": Out(1),
                "o": Out(stream.Signature(BEAT)),
                **({"leap": In(leap_port(config))} if config.port_words > 1 else {}),
                **(layers if config.layers else {}),
                **({"section": Out(SECTION), "pause": Out(1)} if has_section else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, contents = self._config, self._contents
        loader = tracer = saver = None
        if not contents.fixed:
            m.submodules.loader = loader = Loader(config, contents)
        m.submodules.front_end = front_end = FrontEnd(config, self._product, contents.fixed)
        m.submodules.weights = weights = WeightStore(config, contents)
        m.submodules.records = records = Records(config, contents)
        m.submodules.fabric = fabric = Fabric(config, self._product)
        heads = {family: self._head(m, family, fabric, records) for family in config.families}

        connect(m, flipped(self.samples), front_end.samples)
        if config.port_words > 1:
            connect(m, flipped(self.leap), front_end.leap)
        connect(m, front_end.to_store, weights.i)
        connect(m, front_end.to_fabric, fabric.i)
        for reader, memory in zip(fabric.weights, weights.weights, strict=True):
            connect(m, reader, memory)
        connect(m, fabric.norms, weights.norms)
        m.d.comb += [block.layer.eq(self.layer) for block in (records, fabric)]
        m.d.comb += [block.free.eq(self.free) for block in (weights, records)]
        m.d.comb += [
            front_end.shape.eq(self.shape),
            self.intake.eq(front_end.intake),
            self.stored.eq(records.stored),
            front_end.vacant.eq(fabric.vacant),
            fabric.reserve.eq(front_end.reserve),
            # `_tracer` replaces this, to wait for the tracer too.
            fabric.room.eq(Cat(head.room for head in heads.values()).all()),
            fabric.needs_plus.eq(needs_plus(config, self.shape)),
            # `_saver` replaces this in a SAVE. A relay needs the records a cycle sooner.
            records.slot.eq(fabric.next_index if config.relays else fabric.o.payload.index),
        ]
        if config.learns:
            self._learning(m, heads, front_end, records)
        if loader:
            self._loading(m, loader, front_end, records, heads)
            m.submodules.collector = collector = Collector(len(heads) + config.learns)
            tracer = self._tracer(m, fabric, heads, collector)
            if config.learns:
                saver = self._saver(m, loader, fabric, records)
                connect(m, saver.o, collector.answers[-1])
        else:
            ((family, head),) = heads.items()
            settings = contents.settings[family.name].items()
            m.d.comb += [head.settings[name].eq(value) for name, value in settings]
            connect(m, head.o, flipped(self.o))
        if config.layers:
            blocks = Blocks(self, loader, front_end, weights, records, fabric, tracer, heads, saver)
            add_layers(m, config, self._product, blocks)
        return m

    def _head(self, m: Module, family: Family, fabric: Fabric, records: Records) -> Head:
        head = head_of(family)(self._config, self._contents, self._product)
        unused = ~runs_family(self._config, self.shape, family)
        m.submodules[family.name] = ResetInserter(unused)(head)
        connect(m, fabric.o, head.i)
        m.d.comb += [
            head.shape.eq(self.shape),
            head.sections.eq(self.sections),
            head.claim.eq(fabric.claim),
            head.opens.eq(fabric.opens),
            head.records.eq(records.o),
        ]
        if family.layout.has_output_layer and shared_record_bits(self._config):
            connect(m, head.output_memory, records.output_memory)
            m.d.comb += records.has_output_layer.eq(~unused)
        return head

    def _loading(
        self,
        m: Module,
        loader: Loader,
        front_end: FrontEnd,
        records: Records,
        heads: Mapping[Family, Head],
    ) -> None:
        connect(m, flipped(self.image), loader.i)
        connect(m, loader.weights, front_end.weights)
        connect(m, loader.records, records.loaded)
        if self._config.coefficients:
            connect(m, loader.section, flipped(self.section))
        m.d.comb += [
            loader.shape.eq(self.shape),
            loader.free.eq(self.free),
            self.progress.eq(loader.progress),
        ]
        for family, head in heads.items():
            m.d.comb += head.settings.eq(loader.settings[family.name])
            if family.layout.has_output_layer:
                connect(m, loader.output_weights, head.output_weights)
                m.d.comb += head.class_records.valid.eq(loader.class_records.valid)
                m.d.comb += head.class_records.payload.eq(loader.class_records.payload)

    def _tracer(
        self, m: Module, fabric: Fabric, heads: Mapping[Family, Head], collector: Collector
    ) -> Tracer:
        """Add the tracer, and collect its words with the heads'."""
        m.submodules.tracer = tracer = Tracer(self._config)
        connect(m, fabric.o, tracer.slots)
        self._select(m, {family: h.activations for family, h in heads.items()}, tracer.activations)
        connect(m, tracer.o, collector.trace)
        for n, head in enumerate(heads.values()):  # a saver takes the collector's last input
            connect(m, head.o, collector.answers[n])
        connect(m, collector.o, flipped(self.o))
        m.d.comb += [
            tracer.shape.eq(self.shape),
            fabric.room.eq(Cat(tracer.room, *(head.room for head in heads.values())).all()),
            tracer.claim.eq(fabric.claim),
            tracer.enable.eq(self.sections.trace),
            collector.traced.eq(self.sections.trace),
        ]
        return tracer

    def _learning(
        self, m: Module, heads: Mapping[Family, Head], front_end: FrontEnd, records: Records
    ) -> None:
        """Wire up learning.

        Each sample is written to the free place in the weight memory. It becomes a neuron only if
        the head then writes a record for it.
        """
        learners = {family: head for family, head in heads.items() if family.learns}
        for head in learners.values():
            m.d.comb += [head.lesson.eq(self.lesson), head.full.eq(self.free.full)]
        self._select(m, {family: h.learned for family, h in learners.items()}, records.learned)
        self._select(m, {family: h.taught for family, h in learners.items()}, self.taught)
        updates = {family: head.update for family, head in learners.items()}
        m.d.comb += records.update.eq(of_family(self._config, self.shape, updates))
        m.d.comb += front_end.keep_samples.eq(self.lesson.learn & ~self.free.full)

    def _saver(self, m: Module, loader: Loader, fabric: Fabric, records: Records) -> Saver:
        m.submodules.saver = saver = Saver(self._config)
        connect(m, fabric.read_back, saver.weights)
        m.d.comb += [
            saver.shape.eq(self.shape),
            saver.free.eq(self.free),
            saver.settings.eq(loader.settings),
            saver.excerpt.eq(self.excerpt),
            saver.records.eq(records.o),
            fabric.reading.eq(self.excerpt.enable),
            self.saved.eq(saver.done),
        ]
        with m.If(self.excerpt.enable):
            m.d.comb += records.slot.eq(saver.slot)
        if self._config.coefficients:
            m.d.comb += [
                self.section.step.eq(loader.section.step | saver.section.step),
                self.section.reading.eq(saver.section.reading),
                saver.section.at_last.eq(self.section.at_last),
                saver.section.found.eq(self.section.found),
                self.pause.eq(saver.pause),
            ]
        return saver

    def _select(
        self, m: Module, sources: Mapping[Family, stream.Interface], sink: stream.Interface
    ) -> None:
        """Connect the stream of the loaded model's head. The others are in reset, so idle."""
        payloads = {family: source.payload for family, source in sources.items()}
        m.d.comb += sink.valid.eq(Cat(source.valid for source in sources.values()).any())
        m.d.comb += sink.payload.eq(of_family(self._config, self.shape, payloads))
