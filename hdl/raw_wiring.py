"""What a core with a front end adds to the engine, with a host or without."""

from typing import Any, NamedTuple

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib.wiring import connect

from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.datapath import Datapath
from ni1000.hdl.front_end.raw.path import RawPath
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.protocol.classify import ClassifyHandler
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.protocol.packer import Packer
from ni1000.hdl.sensor.dispatcher import Dispatcher
from ni1000.hdl.sensor.inlet import Inlet
from ni1000.hdl.sensor.outlet import Outlet
from ni1000.hdl.sensor.ports import pass_through
from ni1000.hdl.store.coefficients import Coefficients
from ni1000.hdl.store.contents import Contents
from ni1000.hdl.store.model_state import ModelState
from ni1000.spec.config import Config


def add_raw_path(
    m: Module, config: Config, contents: Contents, model: ModelState
) -> tuple[RawPath, Coefficients, Value]:
    """Add the raw path and its memory. Also return whether the loaded model has a front end."""
    sizes = Sizes.of(config, contents)
    path = RawPath(sizes)
    m.submodules.coefficients = coefficients = Coefficients(sizes, contents, path.fetched(sizes))
    enabled = register(m, model.loaded & model.shape.front_end, "has_front_end")
    m.submodules.raw_path = ResetInserter(path.feed.restart | ~enabled)(path)
    for port, reader in zip(path.words, coefficients.readers, strict=True):
        connect(m, port, reader)
    m.d.comb += [path.header.eq(coefficients.header), path.shape.eq(model.shape)]
    return path, coefficients, enabled


class Shared(NamedTuple):
    """The parts of the engine that the raw path and a sensor connect to."""

    model: ModelState
    datapath: Datapath
    decoder: Decoder
    packer: Packer
    classify: ClassifyHandler
    restarts: Signal  # resets the datapath in the next cycle
    restart: Signal  # that reset


def add_front_end(
    m: Module, config: Config, contents: Contents, shared: Shared, sensor: Any | None
) -> None:
    """Add the raw path to an engine. A ``sensor``'s ports feed it, or else CLASSIFY_RAW does."""
    datapath, classify = shared.datapath, shared.classify
    path, coefficients, enabled = add_raw_path(m, config, contents, shared.model)
    connect(m, datapath.section, coefficients.section)
    m.d.comb += [coefficients.rewind.eq(shared.restart), path.pause.eq(datapath.pause)]
    if sensor is not None:
        _add_sensor(m, config, sensor, path, enabled, shared)
    else:
        connect(m, classify.feed, path.feed)
        connect(m, path.o, classify.windows)
        m.d.comb += classify.header.eq(coefficients.header)


def _add_sensor(
    m: Module, config: Config, ports: Any, path: RawPath, enabled: Value, shared: Shared
) -> None:
    """Add a sensor's ports. While a window has its turn, these assignments replace the host's."""
    model, datapath, decoder, packer, classify, restarts, _ = shared
    inlet, outlet = add_inlet_and_outlet(m, config, path, enabled, model)
    dispatcher = add_dispatcher(m, config, path, outlet, model)
    pass_through(m, config, ports, inlet, outlet, dispatcher)
    # A soft reset may cut off a load just as that removes the model. The raw path then needs one
    # more cycle to drop its window, which must not get a turn.
    was_resetting = register(m, packer.resetting, "was_resetting")
    m.d.comb += [
        decoder.hold.eq(dispatcher.claims),
        dispatcher.is_taken.eq(decoder.busy | packer.resetting | was_resetting),
        dispatcher.o.ready.eq(datapath.samples.ready),
        outlet.i.payload.eq(datapath.o.payload),
    ]
    with m.If(dispatcher.holds):
        m.d.comb += [
            restarts.eq(dispatcher.restart),
            datapath.sections.details.eq(1),
            datapath.lesson.eq(dispatcher.lesson),
            datapath.samples.valid.eq(dispatcher.o.valid),
            datapath.samples.payload.eq(dispatcher.o.payload),
            datapath.o.ready.eq(outlet.i.ready),
            outlet.i.valid.eq(datapath.o.valid),
            packer.i.valid.eq(0),
            classify.intake.accepted.eq(0),
        ]


def add_inlet_and_outlet(
    m: Module, config: Config, path: RawPath, enabled: Value, model: ModelState
) -> tuple[Inlet, Outlet]:
    m.submodules.inlet = inlet = Inlet()
    m.submodules.outlet = outlet = Outlet(config)
    connect(m, inlet.feed, path.feed)
    m.d.comb += [inlet.enable.eq(enabled), outlet.shape.eq(model.shape)]
    return inlet, outlet


def add_dispatcher(
    m: Module, config: Config, path: RawPath, outlet: Outlet, model: ModelState
) -> Dispatcher:
    m.submodules.dispatcher = dispatcher = Dispatcher(config)
    connect(m, path.o, dispatcher.i)
    m.d.comb += [
        dispatcher.shape.eq(model.shape),
        dispatcher.answered.eq(outlet.i.valid & outlet.i.ready & outlet.i.payload.last),
        outlet.lesson.eq(dispatcher.lesson),
    ]
    return dispatcher
