"""The AXI4-Lite handshakes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ni1000.hdl.blocks.pipeline import register
from ni1000.hdl.bus.axi import AXI_LITE, OKAY, SLVERR
from ni1000.spec.registers import ADDRESS_BITS
from ni1000.spec.words import WORD_BITS


class AxiLitePort(wiring.Component):
    """Turns AXI4-Lite transfers into accesses of one cycle, one read and one write at a time.

    The register file answers in the same cycle, and ``readable`` and ``writable`` choose between
    OKAY and SLVERR. Addresses lose their low two bits, and bytes without their strobe are zero.
    Every output to the bus is a register.
    """

    bus: Any
    read: Signal
    read_address: Signal
    read_data: Signal
    readable: Signal
    write: Signal
    write_address: Signal
    write_data: Signal
    writable: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "bus": In(AXI_LITE),
                "read": Out(1),
                "read_address": Out(ADDRESS_BITS),
                "read_data": In(WORD_BITS),
                "readable": In(1),
                "write": Out(1),
                "write_address": Out(ADDRESS_BITS),
                "write_data": Out(WORD_BITS),
                "writable": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus
        strobes = Cat(strobe.replicate(8) for strobe in bus.wstrb)
        # A transfer holds still until it is accepted, so these copies are valid with `ready`.
        m.d.comb += [
            self.read_address[2:].eq(register(m, bus.araddr[2:], "araddr")),
            self.write_address[2:].eq(register(m, bus.awaddr[2:], "awaddr")),
            self.write_data.eq(register(m, bus.wdata & strobes, "wdata")),
            bus.arready.eq(self.read),
            bus.awready.eq(self.write),
            bus.wready.eq(self.write),
        ]
        m.d.sync += self.read.eq(bus.arvalid & ~self.read & ~bus.rvalid)
        m.d.sync += self.write.eq(bus.awvalid & bus.wvalid & ~self.write & ~bus.bvalid)

        with m.If(self.read):
            m.d.sync += [bus.rvalid.eq(1), bus.rdata.eq(self.read_data)]
            m.d.sync += bus.rresp.eq(Mux(self.readable, OKAY, SLVERR))
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        with m.If(self.write):
            m.d.sync += [bus.bvalid.eq(1), bus.bresp.eq(Mux(self.writable, OKAY, SLVERR))]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        return m
