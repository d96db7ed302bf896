"""The whole core: wiring only."""

from typing import Any

from amaranth import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl import layouts
from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.bus.axi import AXI_LITE, AXI_STREAM
from ni1000.hdl.bus.registers import Registers
from ni1000.hdl.fabric.fabric import Fabric
from ni1000.hdl.mlp.coprocessor import Coprocessor
from ni1000.hdl.protocol.classify import ClassifyHandler
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.protocol.load import LoadHandler
from ni1000.hdl.protocol.model_state import ModelState
from ni1000.hdl.protocol.packer import Packer
from ni1000.spec.config import Config
from ni1000.spec.packets import Opcode


class Core(wiring.Component):
    """The classifier, in the ``sync`` domain. docs/core.md describes it.

    ``s_axis`` takes requests and ``m_axis`` gives answers, both AXI4-Stream. ``s_axil`` is the
    AXI4-Lite port of the registers.
    """

    s_axis: Any
    m_axis: Any
    s_axil: Any

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {"s_axis": In(AXI_STREAM), "m_axis": Out(AXI_STREAM), "s_axil": In(AXI_LITE)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.registers = registers = Registers(config)
        m.submodules.model = model = ModelState(config)
        m.submodules.packer = packer = Packer()
        m.submodules.answers = answers = SkidBuffer(layouts.BEAT)

        requests, decoder = SkidBuffer(layouts.BEAT), Decoder([Opcode.LOAD, Opcode.CLASSIFY])
        load, classify = LoadHandler(config), ClassifyHandler(config)
        soft_reset = ResetInserter(packer.resetting)
        m.submodules.requests = soft_reset(requests)
        m.submodules.decoder = soft_reset(decoder)
        m.submodules.load = soft_reset(load)
        m.submodules.classify = soft_reset(classify)

        fabric, mlp = Fabric(config), Coprocessor(config)
        restart = ResetInserter(packer.resetting | load.replace.valid | classify.restart)
        m.submodules.fabric = restart(fabric)
        m.submodules.mlp = restart(mlp)

        connect(m, flipped(self.s_axil), registers.bus)
        connect(m, requests.o, decoder.i)
        connect(m, decoder.handlers[0], load.request)
        connect(m, decoder.handlers[1], classify.request)
        connect(m, load.replace, model.replace)
        connect(m, load.image, mlp.image)
        connect(m, mlp.weights, fabric.weights)
        connect(m, classify.inputs, fabric.inputs)
        connect(m, fabric.o, mlp.i)
        connect(m, mlp.o, packer.i)
        connect(m, decoder.outcome, packer.outcome)
        connect(m, packer.o, answers.i)
        connect(m, packer.closed, registers.closed)

        m.d.comb += [part.shape.eq(model.shape) for part in (classify, fabric, mlp)]
        m.d.comb += [
            requests.i.payload.data.eq(self.s_axis.tdata),
            requests.i.payload.last.eq(self.s_axis.tlast),
            requests.i.valid.eq(self.s_axis.tvalid),
            self.s_axis.tready.eq(requests.i.ready),
            self.m_axis.tdata.eq(answers.o.payload.data),
            self.m_axis.tlast.eq(answers.o.payload.last),
            self.m_axis.tvalid.eq(answers.o.valid),
            answers.o.ready.eq(self.m_axis.tready),
            model.commit.eq(load.commit),
            load.progress.eq(mlp.progress),
            load.intake.eq(fabric.intake),
            classify.intake.eq(fabric.intake),
            classify.loaded.eq(model.loaded),
            classify.answered.eq(packer.answered),
            mlp.sections.eq(classify.sections),
            mlp.claim.eq(fabric.claim),
            fabric.room.eq(mlp.room),
            packer.opened.eq(decoder.opened),
            packer.soft_reset.eq(registers.soft_reset),
            registers.loaded.eq(model.loaded),
            registers.busy.eq(requests.o.valid | decoder.busy | answers.o.valid),
            registers.resetting.eq(packer.resetting),
            registers.answered.eq(packer.answered),
        ]
        return m
