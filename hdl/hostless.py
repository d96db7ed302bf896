# amaranth: UnusedElaboratable=no
"""The core with no host."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from amaranth import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import connect

from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.datapath import Datapath
from ni1000.hdl.fabric.unit import Unit
from ni1000.hdl.product import CITY_BLOCK
from ni1000.hdl.raw_wiring import add_dispatcher, add_inlet_and_outlet, add_raw_path
from ni1000.hdl.sensor.ports import pass_through, sensor_members
from ni1000.hdl.store.contents import built_in, check_arguments
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.hdl.store.model_state import ModelState
from ni1000.spec.arguments import refusal
from ni1000.spec.config import Config
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import SIGMOID_OUTPUT
from ni1000.spec.image import HasImage, Image, raw_shape
from ni1000.spec.presets import fit_streams, without_host

COMPACT_LANES = 64  # the most lanes for `compact` units, which save LUTs but are harder to place


@dataclass(frozen=True, kw_only=True)
class _Tailored(Config):
    """A configuration whose output layer is only as wide as one model's sums."""

    largest_sum: int

    @property
    def max_sum(self) -> int:
        return self.largest_sum


def _tailor(config: Config, image: Image) -> Config:
    if not isinstance(image, MlpImage):
        return config
    reach = np.abs(image.output_weights.astype(np.int64)).sum(axis=1) * SIGMOID_OUTPUT.max
    largest = int((reach + np.abs(image.output_bias.astype(np.int64))).max())
    return _Tailored(**vars(config), largest_sum=max(largest, 1))


class HostlessCore(wiring.Component):
    """A fixed model on a sensor's streams, in the ``sync`` domain. docs/sensor.md describes it.

    ``config`` sizes the lanes and the memories, and is preset ``fit`` by default. Its ports are
    those of ``spec.sensor``.
    """

    def __init__(self, model: HasImage | None, config: Config | None = None) -> None:
        if model is None:
            raise refusal("model", model, "a Model, as a core with no host cannot load one")
        check_arguments(config or Config(), model)
        shape = raw_shape(model)
        self.config = without_host(config or fit_streams(shape), shape)
        self._contents = built_in(self.config, model, fixed=True)
        self._tailored = _tailor(self.config, model.image_for(self.config))
        super().__init__(sensor_members(self.config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, contents = self._tailored, self._contents
        product = replace(CITY_BLOCK, unit=partial(Unit, compact=config.lanes <= COMPACT_LANES))
        m.submodules.model = model = ModelState(config, contents)
        path, _, enabled = add_raw_path(m, config, contents, model)
        inlet, outlet = add_inlet_and_outlet(m, config, path, enabled, model)
        datapath, blocks = Datapath(config, contents, product), list[Any]([inlet, outlet])
        connect(m, datapath.o, outlet.i)
        model.describe(m, datapath)
        m.d.comb += datapath.sections.details.eq(1)
        if config.layers:
            m.submodules.table = table = LayerTable(config, contents)
            connect(m, datapath.table, table.loaded)

        if config.learns:
            dispatcher = add_dispatcher(m, config, path, outlet, model)
            reset = register(m, dispatcher.restart, "reset")
            m.submodules.datapath = ResetInserter(reset)(datapath)
            blocks.append(dispatcher)
            connect(m, dispatcher.o, datapath.samples)
            m.d.comb += datapath.lesson.eq(dispatcher.lesson)
        else:  # nothing ever changes, so the windows can follow one another
            m.submodules.datapath = datapath
            m.d.comb += [
                datapath.samples.valid.eq(path.o.valid),
                datapath.samples.payload.eq(path.o.payload.data),
                path.o.ready.eq(datapath.samples.ready),
            ]
        pass_through(m, config, self, *blocks)
        return m
