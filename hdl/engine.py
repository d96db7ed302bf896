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
from ni1000.hdl.bus.lookahead import Lookahead
from ni1000.hdl.bus.widths import Joiner, transfer_layout
from ni1000.hdl.bus.window import Window
from ni1000.hdl.datapath import Datapath
from ni1000.hdl.front_end.raw.payloads import Sizes
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.protocol.classify import ClassifyHandler
from ni1000.hdl.protocol.decoder import Decoder
from ni1000.hdl.protocol.learn import LearnHandler
from ni1000.hdl.protocol.load import LoadHandler
from ni1000.hdl.protocol.packer import Packer
from ni1000.hdl.protocol.registers import Registers
from ni1000.hdl.protocol.save import SaveHandler
from ni1000.hdl.raw_wiring import Shared, add_front_end
from ni1000.hdl.sensor.ports import sensor_members
from ni1000.hdl.store.contents import EMPTY, Contents
from ni1000.hdl.store.layer_table import LayerTable
from ni1000.hdl.store.model_state import ModelState
from ni1000.spec.config import Config
from ni1000.spec.packets import Opcode
from ni1000.spec.registers import Feature


class Engine(wiring.Component):
    """The decoder gives each request to its opcode's handler, which drives the datapath.

    It knows no bus: a shell such as ``AxiShell`` adapts one. The streams' outputs are registers.
    ``window`` adds the register window, ``sensor`` the ports of ``spec.sensor``, and ``contents``
    is a built-in model.
    """

    requests: stream.Interface  # the transfers of request packets; `last` ends each packet
    answers: stream.Interface  # the transfers of answer packets, one packet for each request
    access: Access  # reads and writes of the registers, each answered in the same cycle
    irq: Signal  # only with the register window: its interrupt, a level

    def __init__(
        self,
        config: Config,
        *,
        window: bool = False,
        sensor: bool = False,
        contents: Contents = EMPTY,
        product: Product = CITY_BLOCK,
    ) -> None:
        self._contents, self._product = contents, product
        self.config, self.window, self.sensor = config, window, sensor
        packets = stream.Signature(transfer_layout(config.port_words))
        members = {"requests": In(packets), "answers": Out(packets), "access": In(ACCESS)}
        members |= sensor_members(config) if sensor else {}
        super().__init__(members | ({"irq": Out(1)} if window else {}))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, transfer = self.config, transfer_layout(self.config.port_words)
        m.submodules.registers = registers = Registers(config, self._features())
        m.submodules.model = model = ModelState(config, self._contents)
        m.submodules.packer = packer = Packer()
        # A soft reset does not clear this buffer, because AXI4-Stream forbids withdrawing a valid
        # word.
        m.submodules.answers = answers = SkidBuffer(transfer)
        requests, datapath = SkidBuffer(transfer), Datapath(config, self._contents, self._product)
        handlers = self._handlers(m, model, datapath, packer)
        load, classify = handlers[Opcode.LOAD], handlers[Opcode.CLASSIFY]
        raw = [Opcode.CLASSIFY_RAW] * self._serves_raw  # CLASSIFY's handler serves that too
        opcodes = [[each, *(raw if each is Opcode.CLASSIFY else [])] for each in handlers]
        decoder = Decoder(opcodes, self.sensor, config.port_words)

        soft_reset = ResetInserter(packer.resetting)
        m.submodules.requests = soft_reset(requests)
        m.submodules.decoder = soft_reset(decoder)
        for (opcode, handler), request in zip(handlers.items(), decoder.handlers, strict=True):
            m.submodules[opcode.name.lower()] = soft_reset(handler)
            connect(m, request, handler.request)
        # Every request resets the datapath as it starts, except LOAD. A load can span several
        # requests, so it resets the datapath only once, when the new model's shape is accepted.
        starts = Cat(other.request.start for other in handlers.values() if other is not load)
        restarts = Signal()
        m.d.comb += restarts.eq(packer.will_reset | load.replace.valid | starts.any())
        restart = register(m, restarts, "restart")
        m.submodules.datapath = ResetInserter(restart)(datapath)

        connect(m, flipped(self.requests), requests.i)
        connect(m, answers.o, flipped(self.answers))
        connect(m, flipped(self.access), registers.access)
        model.describe(m, datapath)
        connect(m, datapath.o, packer.i)
        connect(m, decoder.outcome, packer.outcome)
        connect(m, packer.closed, registers.closed)
        if config.layers:
            self._layers(m, datapath, load)
        if config.coefficients:
            shared = Shared(model, datapath, decoder, packer, classify, restarts, restart)
            add_front_end(m, config, self._contents, shared, self if self.sensor else None)

        busy = requests.o.valid | decoder.busy | answers.o.valid
        words_in, words_out, has_turn = requests.o, answers.i, Signal(init=1)
        if config.port_words > 1:
            may_leap = classify.direct & has_turn
            lookahead, joiner = self._wide(m, decoder, datapath, may_leap)
            m.submodules.lookahead, m.submodules.joiner = soft_reset(lookahead), joiner
            connect(m, words_in, lookahead.i)
            connect(m, joiner.o, words_out)
            words_in, words_out, busy = lookahead.o, joiner.i, busy | lookahead.o.valid
        if self.window:
            busy |= self._window(m, (words_in, words_out), has_turn, decoder, packer, registers)
        else:
            connect(m, words_in, decoder.i)
            connect(m, packer.o, words_out)

        m.d.comb += [
            registers.shape.eq(model.shape),
            registers.free.eq(model.free),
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

    @property
    def _serves_raw(self) -> bool:
        return bool(self.config.coefficients) and not self.sensor

    def _features(self) -> Feature:
        config = self.config
        has = {
            Feature.WINDOW: self.window,
            Feature.BUILT_IN: self._contents is not EMPTY,
            Feature.MODEL_LOADS: config.learns,
            Feature.LAYERS: config.layers,
            Feature.ONE_DISTANCE: config.one_distance,
            Feature.FRONT_END: config.coefficients,
            Feature.SENSOR: self.sensor,
            Feature.WIDE: config.is_wide,
            Feature.NO_TWO_DISTANCES: not config.two_distances,
        }
        return Feature(sum(feature for feature in has if has[feature]))

    def _handlers(
        self, m: Module, model: ModelState, datapath: Datapath, packer: Packer
    ) -> dict[Opcode, Any]:
        """A handler for each opcode that the core serves, wired to the model and the datapath."""
        raw = Sizes.of(self.config, self._contents) if self._serves_raw else None
        load, classify = LoadHandler(self.config), ClassifyHandler(self.config, raw)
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
        if self.config.learns:
            learn, save = LearnHandler(self.config), SaveHandler(self.config)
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

    def _layers(self, m: Module, datapath: Datapath, load: LoadHandler) -> None:
        """Add the table of layers, which a load checks and writes, and the datapath follows."""
        m.submodules.table = table = LayerTable(self.config, self._contents)
        connect(m, load.draft, table.draft)
        connect(m, datapath.table, table.loaded)
        m.d.comb += [table.replace.eq(load.replace.valid), load.changing.eq(datapath.changing)]

    def _wide(
        self, m: Module, decoder: Decoder, datapath: Datapath, may_leap: Value
    ) -> tuple[Lookahead, Joiner]:
        """The blocks between wide ports and words. A vector leaps whenever every block can."""
        lookahead, leap = Lookahead(self.config.port_words), datapath.leap
        m.d.comb += [
            leap.taken.eq(may_leap & lookahead.may_leap & decoder.may_leap & leap.possible),
            leap.words.eq(lookahead.words),
            lookahead.leap.eq(leap.taken),
            decoder.leap.eq(leap.taken),
        ]
        return lookahead, Joiner(self.config.port_words)

    def _window(
        self,
        m: Module,
        streams: tuple[stream.Interface, stream.Interface],
        streams_have_turn: Signal,
        decoder: Decoder,
        packer: Packer,
        registers: Registers,
    ) -> Value:
        """Share the decoder and the packer with the window, and return whether it holds words."""
        m.submodules.window = window = Window()
        m.submodules.arbiter = arbiter = Arbiter()
        connect(m, registers.window, window.access)
        for n, (source, sink) in enumerate([streams, (window.requests, window.answers)]):
            connect(m, source, arbiter.requests[n])
            connect(m, arbiter.answers[n], sink)
        connect(m, arbiter.request, decoder.i)
        connect(m, packer.o, arbiter.answer)
        m.d.comb += [
            arbiter.busy.eq(decoder.busy | packer.resetting),
            streams_have_turn.eq(arbiter.turn == 0),
            window.resetting.eq(packer.resetting),
            window.erred.eq(registers.erred),
            self.irq.eq(window.irq),
        ]
        return window.busy
