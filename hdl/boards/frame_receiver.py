"""From the bytes of a serial line to checked frames of words."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.data import View
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.blocks.pipeline import ram, register
from ni1000.hdl.boards.byte_crc import ByteCrc
from ni1000.spec import serial
from ni1000.spec.serial import BODY_WORDS, CODES, END, ESCAPE
from ni1000.spec.words import WORD_BITS, WORD_BYTES

FRAME_WORDS = BODY_WORDS + 2
BODY_LENGTH = range(BODY_WORDS + 1)


class FrameReceiver(wiring.Component):
    """Decodes one SLIP frame into a buffer, checks its CRC, and holds it until ``release``.

    It drops a frame that is damaged, is too long, or begins before the last one was released.
    ``ram_style`` is Yosys's attribute for the buffer, or None to leave the choice to it.
    """

    i: stream.Interface  # bytes, 12 cycles apart or more; each payload a cycle before its `valid`
    full: Signal  # the buffer holds a whole frame with a correct CRC
    header: View  # that frame's header word, steady while `full`
    length: Signal  # the number of words in its body, steady while `full`
    index: Signal  # the word of the body to read
    word: Signal  # that word, `latency` cycles later
    release: Signal  # pulse it to free the buffer; `full` falls in the next cycle

    latency = 1

    def __init__(self, ram_style: str | None) -> None:
        self._ram_style = ram_style
        super().__init__(
            {
                "i": In(layouts.flow(8)),
                "full": Out(1),
                "header": Out(layouts.word(serial.CALL)),
                "length": Out(BODY_LENGTH),
                "index": In(BODY_LENGTH),
                "word": Out(WORD_BITS),
                "release": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = ByteCrc()
        m.submodules.buffer = buffer = ram(WORD_BITS, FRAME_WORDS, style=self._ram_style)
        write, read = buffer.write_port(granularity=8), buffer.read_port()
        count = Signal(range(FRAME_WORDS * WORD_BYTES + 1))
        byte_index, words = count[:2], count[2:]
        escaped, damaged, takes = Signal(), Signal(), Signal()
        byte, plain = self.i.payload, crc.byte
        is_end, is_escape = (
            register(m, byte == END, "is_end"),
            register(m, byte == ESCAPE, "is_escape"),
        )
        is_code = register(m, byte.matches(*CODES.values()), "is_code")
        whole = register(m, crc.matches & (byte_index == 0) & words[1:].any(), "whole")

        m.d.sync += [takes.eq(0), crc.clear.eq(0)]
        with m.If(self.release):
            m.d.sync += self.full.eq(0)
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(is_escape)
            m.d.sync += plain.eq(Mux(escaped, Mux(byte == CODES[END], END, ESCAPE), byte))
            with m.If(is_end):
                m.d.sync += [count.eq(0), damaged.eq(0), crc.clear.eq(1)]
                with m.If(~damaged & ~escaped & whole):
                    m.d.sync += [self.full.eq(1), self.length.eq(words - 2)]
            with m.Elif(self.full | (words == FRAME_WORDS)):
                m.d.sync += damaged.eq(1)
            with m.Elif(escaped & ~is_code):
                m.d.sync += damaged.eq(1)
            with m.Elif(~is_escape):
                m.d.sync += takes.eq(1)
        with m.If(takes):
            m.d.sync += count.eq(count + 1)
            m.d.comb += write.en.eq(layouts.one_hot(byte_index, WORD_BYTES))
            for n in range(WORD_BYTES):
                with m.If(count == n):
                    m.d.sync += self.header.as_value().word_select(n, 8).eq(plain)
        m.d.comb += [
            crc.add.eq(takes),
            write.addr.eq(words - 1),  # the header wraps to a row that is never read
            write.data.eq(plain.replicate(WORD_BYTES)),
            read.addr.eq(self.index),
            self.word.eq(read.data),
        ]
        return m
