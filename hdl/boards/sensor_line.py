"""A sensor's streams on a serial line. docs/sensor.md gives the bytes."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks import layouts
from ni1000.hdl.boards.uart_receiver import UartReceiver
from ni1000.hdl.boards.uart_transmitter import UartTransmitter
from ni1000.hdl.sensor.ports import sensor_members
from ni1000.spec import sensor
from ni1000.spec.config import Config
from ni1000.spec.sensor import GROUP_BITS, Item
from ni1000.spec.words import WORD_BITS


class SensorLine(wiring.Component):
    """Turns each item that it receives into a pulse on a sensor's ports, and sends each answer.

    An item that is cut short ends the recording, as it may have been a value.
    """

    rx: Signal  # the line from the sensor; asynchronous, and high when idle
    tx: Signal  # the line for the answers
    core: Any  # the core's sensor ports

    def __init__(self, config: Config, divisor: int) -> None:
        self.config, self._divisor = config, divisor
        core = wiring.Signature(sensor_members(config))
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "core": In(core)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._receive(m)
        self._send(m)
        return m

    def _receive(self, m: Module) -> None:
        m.submodules.receiver = receiver = UartReceiver(self._divisor)
        core, byte = self.core, receiver.o.payload
        groups, due = Signal(sensor.ITEM_BYTES * GROUP_BITS), Signal(sensor.ITEM_BYTES)
        whole, broken = Signal(), Signal()
        m.d.sync += [whole.eq(0), broken.eq(0)]
        with m.If(receiver.o.valid):
            m.d.sync += [
                groups.eq(Cat(groups[GROUP_BITS:], byte[:GROUP_BITS])),
                due.eq(Mux(byte[-1], 0b10, due << 1)),
                whole.eq(~byte[-1] & due[-1]),
                broken.eq(byte[-1] == due.any()),
            ]
        item = layouts.word(sensor.ITEM)(Cat(groups, Const(0, WORD_BITS - len(groups))))
        m.d.comb += [
            receiver.rx.eq(self.rx),
            core.sample_valid.eq(whole & item.kind.matches(Item.VALUE, Item.LAST_VALUE)),
            core.sample_last.eq(item.kind == Item.LAST_VALUE),
            core.sample_data.eq(item.value),
            core.restart.eq(broken | (whole & (item.kind == Item.RESTART))),
        ]
        if self.config.learns:
            is_label = (item.kind == Item.LABEL) & ~item.value[len(core.label_class) :].any()
            m.d.comb += [core.label_valid.eq(whole & is_label), core.label_class.eq(item.value)]

    def _send(self, m: Module) -> None:
        m.submodules.transmitter = transmitter = UartTransmitter(self._divisor)
        core, out = self.core, transmitter.i
        place, overran = Signal(range(sensor.ANSWER_BYTES)), Signal()
        head = layouts.signal(layouts.word(sensor.ANSWER_HEAD), "head")
        groups = Cat(head.as_value()[: 2 * GROUP_BITS], core.answer_detail)
        with m.If(core.answer_valid):
            m.d.comb += out.payload.eq(Cat(groups.word_select(place, GROUP_BITS), place == 0))
            with m.If(out.ready):
                m.d.comb += core.answer_ready.eq(place == sensor.ANSWER_BYTES - 1)
                m.d.sync += place.eq(Mux(core.answer_ready, 0, place + 1))
        with m.Else():
            m.d.comb += out.payload.eq(sensor.OVERRUN_BYTE)
        m.d.sync += overran.eq(core.overrun | (overran & (core.answer_valid | ~out.ready)))
        m.d.comb += [
            head.verdict.eq(core.answer_verdict),
            head.taught.eq(core.answer_taught if self.config.learns else 0),
            head.best.eq(core.answer_class),
            out.valid.eq(core.answer_valid | overran),
            self.tx.eq(transmitter.tx),
        ]
