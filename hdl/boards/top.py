"""The design of a whole board."""

from collections.abc import Iterable
from typing import Any

from amaranth import ClockDomain, ClockSignal, Instance, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out, connect

from ni1000.hdl.boards.bridge import Bridge
from ni1000.hdl.boards.sensor_line import SensorLine
from ni1000.hdl.sensor.ports import pass_through

PLL = "pll"  # a module with the ports clock_in, clock_out and locked
RESET_BITS = 10  # the reset lasts 2**RESET_BITS cycles from the PLL's lock


class BoardTop(wiring.Component):
    """A PLL, a power-on reset, and the core behind a serial ``Bridge``.

    A sensor's streams are on a ``line`` of their own. With no host, that takes the bridge's pins.
    ``unread`` names further inputs, which exist only so that their pins can be pulled up.
    """

    oscillator: Signal  # the board's clock, which feeds only the PLL
    rx: Signal  # the UART line from the host; asynchronous
    tx: Signal  # the UART line to the host
    sensor_rx: Signal  # only with both a host and a sensor: the line from the sensor
    sensor_tx: Signal  # and the line for its answers

    def __init__(
        self,
        core: Any,
        bridge: Bridge | None,
        unread: Iterable[str] = (),
        line: SensorLine | None = None,
    ) -> None:
        self._core, self._bridge, self._line = core, bridge, line
        ports = {"oscillator": In(1), "rx": In(1, init=1), "tx": Out(1, init=1)}
        if bridge and line:
            ports |= {"sensor_rx": In(1, init=1), "sensor_tx": Out(1, init=1)}
        super().__init__(ports | {name: In(1) for name in unread})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = ClockDomain(local=True)
        locked, steady = Signal(), Signal()
        m.submodules.pll = Instance(
            PLL, i_clock_in=self.oscillator, o_clock_out=ClockSignal(), o_locked=locked
        )
        m.submodules.synchroniser = FFSynchronizer(locked, steady)
        age, reset = Signal(RESET_BITS + 1, reset_less=True), Signal(init=1, reset_less=True)
        with m.If(~steady):
            m.d.sync += age.eq(0)
        with m.Elif(~age[-1]):
            m.d.sync += age.eq(age + 1)
        m.d.sync += reset.eq(~age[-1])

        m.submodules.core = core = self._core
        m.d.comb += ResetSignal().eq(reset)
        if bridge := self._bridge:
            m.submodules.bridge = bridge
            connect(m, bridge.requests, core.s_axis)
            connect(m, core.m_axis, bridge.answers)
            connect(m, bridge.registers, core.s_axil)
            m.d.comb += [bridge.rx.eq(self.rx), self.tx.eq(bridge.tx)]
        if line := self._line:
            m.submodules.line = line
            rx, tx = (self.sensor_rx, self.sensor_tx) if bridge else (self.rx, self.tx)
            m.d.comb += [line.rx.eq(rx), tx.eq(line.tx)]
            pass_through(m, line.config, line.core, core)
        return m
