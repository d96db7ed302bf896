"""What a core with layers adds to the datapath.

Each function replaces some of the datapath's own connections, as the later of two assignments wins.
A model with no layers is always at its head, so for it they pass everything through.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Module, Mux, Value
from amaranth.lib.wiring import connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register, valid_chain
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.front_end.front_end import FrontEnd
from ni1000.hdl.heads.head import Head
from ni1000.hdl.layers.dense import DenseLayer
from ni1000.hdl.layers.loop import Loop
from ni1000.hdl.layers.runner import Runner
from ni1000.hdl.product import Product
from ni1000.hdl.protocol.saver import Saver
from ni1000.hdl.protocol.tracer import Tracer
from ni1000.hdl.store.cursor import Cursor
from ni1000.hdl.store.loader import Loader
from ni1000.hdl.store.model_kind import runs_output_layer
from ni1000.hdl.store.records import Records
from ni1000.hdl.store.weights import WeightStore
from ni1000.spec.config import Config
from ni1000.spec.family import Family


@dataclass(frozen=True)
class Blocks:
    """The datapath's ports, and its blocks. A fixed model has no loader, tracer or saver."""

    ports: Any
    loader: Loader | None
    front_end: FrontEnd
    weights: WeightStore
    records: Records
    fabric: Fabric
    tracer: Tracer | None
    heads: Mapping[Family, Head]
    saver: Saver | None


def add_layers(m: Module, config: Config, product: Product, blocks: Blocks) -> None:
    m.submodules.cursor = cursor = Cursor(config)
    m.submodules.runner = runner = Runner()
    m.submodules.loop = loop = Loop(config)
    m.submodules.dense = dense = DenseLayer(config, product.squarer)
    has_output_layer = runs_output_layer(config, blocks.ports.shape)
    _follow_cursor(m, blocks, cursor, runner)
    _loop_back(m, blocks, cursor, runner, loop)
    _activate(m, blocks, cursor, loop, dense, has_output_layer)
    _feed_heads(m, blocks, cursor, runner, loop, dense)
    if blocks.tracer:
        _trace(m, blocks, blocks.tracer, cursor, dense)
    m.d.comb += runner.has_neurons.eq(~has_output_layer)


def _follow_cursor(m: Module, blocks: Blocks, cursor: Cursor, runner: Runner) -> None:
    """The store and the fabric work on the cursor's layer. Loads, samples and saves move it on."""
    ports, loader, saver = blocks.ports, blocks.loader, blocks.saver
    connect(m, cursor.table, flipped(ports.table))
    for block in (blocks.weights, blocks.records, blocks.fabric):
        m.d.comb += block.layer.eq(cursor.layer)
    if loader:
        m.d.sync += ports.layer_stored.eq(loader.ends_layer)
        m.d.comb += [
            loader.shape.last_input.eq(cursor.layer.last_input),
            loader.shape.last_neuron.eq(cursor.layer.last_neuron),
            loader.at_last.eq(cursor.at_last),
        ]
    m.d.comb += [
        cursor.shape.eq(ports.shape),
        cursor.advance.eq(ports.layer_stored | runner.advance | (saver.ends_layer if saver else 0)),
        ports.current.eq(cursor.layer),
        ports.changing.eq(~cursor.ready),
        # In a load, the vectors are a layer's weights.
        blocks.front_end.shape.last_value.eq(
            register(m, Mux(ports.loaded, ports.shape.last_value, cursor.layer.last_input), "last")
        ),
    ]
    if saver:
        m.d.comb += [
            saver.descriptor.eq(cursor.o),
            saver.ready.eq(cursor.ready),
            saver.table.data.eq(ports.table.data),
            blocks.fabric.reading.eq(
                valid_chain(m, ports.excerpt.enable & cursor.ready, 1, "reads")
            ),
        ]
        with m.If(cursor.ready):
            m.d.comb += ports.table.row.eq(saver.table.row)


def _loop_back(m: Module, blocks: Blocks, cursor: Cursor, runner: Runner, loop: Loop) -> None:
    """A sample goes to the loop, and the fabric takes the loop's patches."""
    ports, front_end, fabric = blocks.ports, blocks.front_end, blocks.fabric
    connect(m, front_end.words, loop.words)
    connect(m, loop.patches, front_end.patches)
    looping = register(m, ports.shape.layered & ports.loaded, "looping")
    with m.If(looping):
        m.d.comb += [front_end.vacant.eq(runner.vacant), fabric.reserve.eq(loop.reserve)]
    with m.If(~cursor.at_head):
        m.d.comb += front_end.keep_samples.eq(0)
    m.d.comb += [
        front_end.looping.eq(looping),
        loop.descriptor.eq(cursor.o),
        loop.largest.eq(ports.shape.largest),
        loop.vacant.eq(fabric.vacant),
        loop.start.eq(runner.start),
        loop.turn.eq(runner.turn),
        runner.reserve.eq(front_end.reserve),
        runner.arriving.eq(front_end.words.valid),
        runner.arrived.eq(front_end.words.payload.last),
        runner.ready.eq(cursor.ready),
        runner.at_head.eq(cursor.at_head),
        runner.layer_ended.eq(loop.ended),
        runner.head_ended.eq(fabric.o.valid & fabric.o.payload.last),
    ]


def _activate(
    m: Module, blocks: Blocks, cursor: Cursor, loop: Loop, dense: DenseLayer, is_mlp: Value
) -> None:
    """One ``DenseLayer`` serves every layer, and the hidden units of an MLP that has none."""
    shape, slots = blocks.ports.shape, blocks.fabric.o
    m.d.comb += [
        dense.shape.eq(shape),
        dense.rectifies.eq(register(m, shape.layered & ~cursor.o.options.sigmoid, "rectifies")),
        dense.records.eq(blocks.records.o),
        dense.i.valid.eq(slots.valid & (~cursor.at_head | is_mlp)),
        dense.i.payload.eq(slots.payload),
        loop.i.valid.eq(dense.o.valid & shape.layered),
        loop.i.payload.eq(dense.outputs),
    ]


def _feed_heads(
    m: Module, blocks: Blocks, cursor: Cursor, runner: Runner, loop: Loop, dense: DenseLayer
) -> None:
    """A head's neurons run last. An output layer takes the last layer's output instead."""
    fabric, layered = blocks.fabric, blocks.ports.shape.layered
    with m.If(~cursor.at_head):
        m.d.comb += fabric.room.eq(blocks.tracer.room if blocks.tracer else 1)
    for family, head in blocks.heads.items():
        m.d.comb += head.i.valid.eq(fabric.o.valid & cursor.at_head)
        m.d.comb += head.claim.eq(fabric.claim & cursor.at_head)
        if family.layout.has_output_layer:
            connect(m, dense.o, head.hidden)
            m.d.comb += runner.room.eq(head.room)
            with m.If(layered):
                m.d.comb += [
                    head.claim.eq(runner.claim),
                    head.hidden.valid.eq(loop.outputs.valid & cursor.at_last),
                    head.hidden.payload.eq(loop.outputs.payload),
                ]


def _trace(m: Module, blocks: Blocks, tracer: Tracer, cursor: Cursor, dense: DenseLayer) -> None:
    """A sample's trace has every layer, and then the head if that has any neurons."""
    slot, empty = blocks.fabric.o.payload, blocks.ports.shape.empty
    ends = cursor.at_head | (cursor.at_last & empty & slot.position.last)
    traced = layouts.signal(slot.shape(), "traced")
    m.d.comb += [traced.eq(slot), traced.last.eq(slot.last & ends)]
    m.d.comb += [tracer.slots.payload.eq(traced), tracer.of_layer.eq(~cursor.at_head)]
    with m.If(empty):
        m.d.comb += tracer.activations.valid.eq(0)
        with m.If(cursor.at_head):
            m.d.comb += [tracer.slots.valid.eq(0), tracer.claim.eq(0)]
    with m.If(dense.o.valid):
        m.d.comb += [tracer.activations.valid.eq(1), tracer.activations.payload.eq(dense.o.payload)]
