"""The whole classifier, with no bus attached. It wires the blocks, and says when each is reset."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks.merge import join
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.blocks.skid_buffer import SkidBuffer
from ni1000.hdl.bus.access import ACCESS, Access
from ni1000.hdl.bus.arbiter import Arbiter
from ni1000.hdl.bus.window import Window
from ni1000.hdl.datapath import Datapath
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.protocol.classify import ClassifyHandler
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.protocol.learn import LearnHandler
from ni1000.hdl.protocol.load import LoadHandler
from ni1000.hdl.protocol.packer import Packer
from ni1000.hdl.protocol.payloads import BEAT
from ni1000.hdl.protocol.registers import Registers
from ni1000.hdl.protocol.save import SaveHandler
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.hdl.store.model_state import ModelState
from ni1000.spec.config import Config
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Feature


class Engine(wiring.Component):
    """The decoder gives each request to its opcode's handler, which drives the datapath.

    It knows no bus: a shell such as ``AxiShell`` adapts one. The streams' outputs are registers.
    ``window`` adds the register window, and ``contents`` is a built-in model.
    """

    requests: stream.Interface  # the words of request packets; `last` ends each packet
    answers: stream.Interface  # the words of answer packets, one packet for each request
    access: Access  # reads and writes of the registers, each answered in the same cycle
    irq: Signal  # only with the register window: its interrupt, a level

    def __init__(
        self,
        config: Config,
        *,
        window: bool = False,
        contents: Contents = EMPTY,
        product: Product = CITY_BLOCK,
    ) -> None:
        self._config, self._contents, self._product = config, contents, product
        self.window = window
        packets = stream.Signature(BEAT)
        members = {"requests": In(packets), "answers": Out(packets), "access": In(ACCESS)}
        super().__init__(members | ({"irq": Out(1)} if window else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, is_built_in = self._config, self._contents is not EMPTY
        features = Feature(Feature.WINDOW * self.window | Feature.BUILT_IN * is_built_in)
        if config.learns:
            features |= Feature.MODEL_LOADS
        features |= (
            Feature.LAYERS * bool(config.layers) | Feature.ONE_DISTANCE * config.one_distance
        )
        m.submodules.registers = registers = Registers(config, features)
        m.submodules.model = model = ModelState(config, self._contents)
        m.submodules.packer = packer = Packer()
        # A soft reset does not clear this buffer, because AXI4-Stream forbids withdrawing a valid
        # word.
        m.submodules.answers = answers = SkidBuffer(BEAT)
        requests, datapath = SkidBuffer(BEAT), Datapath(config, self._contents, self._product)
        handlers = self._handlers(m, model, datapath, packer)
        decoder, load = Decoder(list(handlers)), handlers[Opcode.LOAD]

        soft_reset = ResetInserter(packer.resetting)
        m.submodules.requests = soft_reset(requests)
        m.submodules.decoder = soft_reset(decoder)
        for (opcode, handler), request in zip(handlers.items(), decoder.handlers, strict=True):
            m.submodules[opcode.name.lower()] = soft_reset(handler)
            connect(m, request, handler.request)
        # Every request resets the datapath as it starts, except LOAD. A load can span several
        # requests, so it resets the datapath only once, when the new model's shape is accepted.
        starts = Cat(other.request.start for other in handlers.values() if other is not load)
        restart = register(m, packer.will_reset | load.replace.valid | starts.any(), "restart")
        m.submodules.datapath = ResetInserter(restart)(datapath)

        connect(m, flipped(self.requests), requests.i)
        connect(m, answers.o, flipped(self.answers))
        connect(m, flipped(self.access), registers.access)
        connect(m, datapath.taught, model.taught)
        connect(m, datapath.o, packer.i)
        connect(m, decoder.outcome, packer.outcome)
        connect(m, packer.closed, registers.closed)
        if config.layers:
            self._layers(m, model, datapath, load)
        busy = requests.o.valid | decoder.busy | answers.o.valid
        if self.window:
            busy |= self._window(m, requests, answers, decoder, packer, registers)
        else:
            connect(m, requests.o, decoder.i)
            connect(m, packer.o, answers.i)

        m.d.comb += [block.shape.eq(model.shape) for block in (datapath, registers)]
        m.d.comb += [block.free.eq(model.free) for block in (datapath, registers)]
        m.d.comb += [
            datapath.layer.eq(model.layer),
            model.stored.eq(datapath.stored),
            packer.opened.eq(decoder.opened),
            packer.soft_reset.eq(registers.soft_reset),
            registers.loaded.eq(model.loaded),
            registers.crc.eq(model.crc),
            registers.committed.eq(load.commit),
            registers.busy.eq(busy),
            registers.resetting.eq(packer.resetting),
            registers.answered.eq(packer.answered),
        ]
        return m

    def _handlers(
        self, m: Module, model: ModelState, datapath: Datapath, packer: Packer
    ) -> dict[Opcode, Any]:
        """A handler for each opcode that the core serves, wired to the model and the datapath."""
        load, classify = LoadHandler(self._config), ClassifyHandler(self._config)
        connect(m, load.replace, model.replace)
        connect(m, load.image, model.image)
        connect(m, load.image, datapath.image)
        m.d.comb += [
            model.commit.eq(load.commit),
            load.progress.eq(datapath.progress),
            load.intake.eq(datapath.intake),
            datapath.sections.eq(classify.sections),
        ]
        handlers: dict[Opcode, Any] = {Opcode.CLASSIFY: classify}
        senders: list[ClassifyHandler | LearnHandler] = [classify]
        if self._config.learns:
            learn, save = LearnHandler(self._config), SaveHandler(self._config)
            m.d.comb += [
                datapath.lesson.eq(learn.lesson),
                datapath.excerpt.eq(save.excerpt),
                save.saved.eq(datapath.saved),
            ]
            handlers |= {Opcode.LEARN: learn, Opcode.SAVE: save}
            senders.append(learn)

        for handler in handlers.values():
            m.d.comb += [handler.shape.eq(model.shape), handler.loaded.eq(model.loaded)]
        for sender in senders:
            m.d.comb += [sender.intake.eq(datapath.intake), sender.answered.eq(packer.answered)]
        join(m, [sender.samples for sender in senders], datapath.samples)
        return {Opcode.LOAD: load} | handlers

    def _layers(self, m: Module, model: ModelState, datapath: Datapath, load: LoadHandler) -> None:
        """Add the table of layers, which a load checks and writes, and the datapath follows."""
        m.submodules.table = table = LayerTable(self._config, self._contents)
        connect(m, load.draft, table.draft)
        connect(m, datapath.table, table.loaded)
        m.d.comb += [
            table.replace.eq(load.replace.valid),
            load.changing.eq(datapath.changing),
            datapath.loaded.eq(model.loaded),
            model.current.eq(datapath.current),
            model.layer_stored.eq(datapath.layer_stored),
        ]

    def _window(
        self,
        m: Module,
        requests: SkidBuffer,
        answers: SkidBuffer,
        decoder: Decoder,
        packer: Packer,
        registers: Registers,
    ) -> Value:
        """Share the decoder and the packer with the window, and return whether it holds words."""
        m.submodules.window = window = Window()
        m.submodules.arbiter = arbiter = Arbiter()
        connect(m, registers.window, window.access)
        for n, (source, sink) in enumerate(
            [(requests.o, answers.i), (window.requests, window.answers)]
        ):
            connect(m, source, arbiter.requests[n])
            connect(m, arbiter.answers[n], sink)
        connect(m, arbiter.request, decoder.i)
        connect(m, packer.o, arbiter.answer)
        m.d.comb += [
            arbiter.busy.eq(decoder.busy | packer.resetting),
            window.resetting.eq(packer.resetting),
            window.erred.eq(registers.erred),
            self.irq.eq(window.irq),
        ]
        return window.busy
