"""Making, damaging and sending raw packets, past the driver's checks."""

import zlib

from cocotb.triggers import ClockCycles, RisingEdge

from ni1000.firmware import codec
from ni1000.spec import Status, packets
from ni1000.spec.packets import Opcode
from ni1000.spec.words import from_bytes


def resealed(image):
    """A changed image, with a CRC that agrees with the change."""
    return image[:-4] + zlib.crc32(image[:-4]).to_bytes(4, "little")


def load(body, **header):
    return codec.request(Opcode.LOAD, body, **header)


def patch(data, at, value):
    return data[:at] + bytes([value & 0xFF]) + data[at + 1 :]


def send(link, request):
    """The answer's status, its count, and the words before its trailer."""
    words = from_bytes(link.exchange(request, 4096))
    trailer = packets.TRAILER.unpack(words[-1])
    return Status(int(trailer["status"])), int(trailer["count"]), words[:-1].tolist()


async def start_and_abandon(ports, request, cycles):
    """Send a packet for some cycles and fall silent, as a host does when it stops its DMA."""
    ports.source.send_nowait(from_bytes(request).tolist())
    await ClockCycles(ports.dut.clk, cycles)
    ports.source.assert_reset()
    await RisingEdge(ports.dut.clk)


async def take_answer(ports, cycles=32):
    await ClockCycles(ports.dut.clk, cycles)
    return list(ports.sink.recv_nowait().tdata)
