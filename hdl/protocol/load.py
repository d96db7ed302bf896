"""The handler of ``LOAD``."""

from typing import Any

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import enum, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out, connect, flipped

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.front_end.payloads import INTAKE
from ni1000.hdl.protocol.request import REQUEST, Request, has_option, unknown_options
from ni1000.hdl.store.descriptor import draft_port
from ni1000.hdl.store.payloads import IMAGE_BYTE, LOAD_PROGRESS, shape_layout
from ni1000.hdl.store.shape_check import ShapeCheck
from ni1000.spec.config import Config
from ni1000.spec.layer_table import CELL_BITS
from ni1000.spec.packets import LoadOption, Status
from ni1000.spec.words import WORD_BYTES


class Stage(enum.Enum, shape=3):
    """The progress of a load. It is kept between packets, because a load can span several."""

    NONE = 0
    FIRST_WORD = 1
    SECOND_WORD = 2
    CHECKING = 3
    CONTENTS = 4
    TABLE = 5  # a word of the table of layers; CHECKING follows each


class LoadHandler(wiring.Component):
    """Checks an image's shape and CRC-32, and passes the rest of it to the datapath.

    It takes a byte a cycle, which keeps the CRC logic small. Any fault ends the load.
    """

    request: Request  # from the decoder
    # the new shape, once it fits. The old model is then gone, and the datapath must be reset
    replace: stream.Interface
    commit: Signal  # pulses when the whole image has passed every check
    image: stream.Interface  # the image after its shape, CRC included, a byte a cycle
    progress: View  # from the loader: whether the image is complete, too long or illegal
    intake: View  # the front end's state, which shows an illegal weight
    # Only with layers:
    draft: Any  # where the new model's table goes
    changing: Signal  # the datapath is changing to the next layer, so the image must wait

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "request": In(REQUEST),
                "replace": Out(layouts.flow(shape_layout(config))),
                "commit": Out(1),
                "image": Out(layouts.flow(IMAGE_BYTE)),
                "progress": In(LOAD_PROGRESS),
                "intake": In(INTAKE),
                **({"draft": Out(draft_port(config)), "changing": In(1)} if config.layers else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, command, body = self.request, self.request.command, self.request.body
        check, has_layers = ShapeCheck(self._config), self._config.layers
        crc, begins = CRC32_ISO_HDLC(data_width=8).create(), Signal()
        m.submodules.check = ResetInserter(begins)(check) if has_layers else check
        # A reset restarts the CRC, as its own `start` input would add a level of logic.
        m.submodules.crc32 = ResetInserter(begins)(crc)
        stage = layouts.signal(Stage, "stage")
        byte_index = Signal(range(WORD_BYTES))
        continues = has_option(command, LoadOption.CONTINUE)

        with m.If(unknown_options(command, LoadOption) | command.width.any()):
            m.d.comb += request.refusal.eq(Status.BAD_HEADER)
        with m.Elif(continues & (stage == Stage.NONE)):
            m.d.comb += request.refusal.eq(Status.NO_LOAD)

        takes_byte = body.valid & (stage != Stage.CHECKING)
        waits = self.changing & (stage == Stage.CONTENTS) if has_layers else None
        if waits is not None:
            takes_byte &= ~waits
        takes_word = body.valid & body.ready
        with m.If(takes_byte):
            m.d.sync += byte_index.eq(byte_index + 1)
        current = self.image.payload
        m.d.sync += [crc.valid.eq(takes_byte), begins.eq(request.start & ~continues)]
        m.d.sync += self.image.valid.eq(takes_byte & (stage == Stage.CONTENTS))
        m.d.sync += check.first.eq(takes_word & (stage == Stage.FIRST_WORD))
        m.d.sync += check.second.eq(takes_word & (stage == Stage.SECOND_WORD))
        m.d.comb += [
            body.ready.eq(byte_index == WORD_BYTES - 1),
            current.word.eq(register(m, body.payload, "word")),
            current.byte_index.eq(register(m, byte_index, "held_byte_index")),
            current.byte.eq(register(m, body.payload.word_select(byte_index, 8), "byte")),
            crc.data.eq(current.byte),
            check.word.eq(current.word),
            self.replace.valid.eq(check.fits),
            self.replace.payload.eq(check.o),
        ]

        with m.If(request.start & ~continues):
            m.d.sync += stage.eq(Stage.FIRST_WORD)
        with m.If(takes_word & (stage == Stage.FIRST_WORD)):
            m.d.sync += stage.eq(Stage.SECOND_WORD)
        with m.If(takes_word & (stage == Stage.SECOND_WORD)):
            m.d.sync += stage.eq(Stage.CHECKING)
        with m.If(check.fits):
            m.d.sync += stage.eq(Stage.CONTENTS)
        with m.If(check.misfit):
            m.d.sync += stage.eq(Stage.NONE)
        if waits is not None:
            with m.If(waits):
                m.d.comb += body.ready.eq(0)
            self._table(m, check, stage, takes_byte, byte_index)
        self._conclude(m, stage, register(m, crc.match_detected, "crc_matches"))
        return m

    def _table(
        self, m: Module, check: ShapeCheck, stage: Any, takes_byte: Value, byte_index: Value
    ) -> None:
        """Give the check each word of the table that it asks for, as two cells."""
        body, in_table = self.request.body, stage == Stage.TABLE
        connect(m, check.draft, flipped(self.draft))
        m.d.sync += check.cells.valid.eq(takes_byte & in_table & byte_index[0])
        cell = body.payload.word_select(byte_index[1], CELL_BITS)
        m.d.comb += check.cells.payload.eq(register(m, cell, "cell"))
        with m.If(in_table & body.valid & body.ready):
            m.d.sync += stage.eq(Stage.CHECKING)
        with m.If(check.more):
            m.d.sync += stage.eq(Stage.TABLE)

    def _conclude(self, m: Module, stage: Any, crc_matches: Value) -> None:
        """Wait for the packet's last byte to leave the pipeline, then set the status."""
        request, progress = self.request, self.progress
        has_contents = stage == Stage.CONTENTS
        moving = (stage == Stage.CHECKING) | self.image.valid | self.intake.busy
        settled = Signal()
        m.d.sync += settled.eq(request.finish & ~moving)
        m.d.sync += request.done.eq(request.finish & settled & ~request.done)

        with m.If(stage == Stage.NONE):
            m.d.sync += request.status.eq(Status.BAD_SHAPE)
        with m.Elif(has_contents & (progress.illegal | self.intake.illegal)):
            m.d.sync += request.status.eq(Status.ILLEGAL_VALUE)
        with m.Elif(has_contents & progress.excess):
            m.d.sync += request.status.eq(Status.BAD_LENGTH)
        with m.Elif(has_contents & progress.complete & ~crc_matches):
            m.d.sync += request.status.eq(Status.BAD_CRC)
        with m.Else():
            m.d.sync += request.status.eq(Status.OK)

        with m.If(request.done):
            with m.If(request.broken | (request.status != Status.OK)):
                m.d.sync += stage.eq(Stage.NONE)
            with m.Elif(has_contents & progress.complete):
                m.d.sync += stage.eq(Stage.NONE)
                m.d.comb += self.commit.eq(1)
