"""The core's clock, reset and buses, driven by cocotbext-axi. Every wait here is bounded."""

import logging
import random
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from ni1000.firmware.errors import CoreTimeout, LinkError, ProtocolError
from ni1000.spec.words import WORD_BYTES

PERIOD = 10  # simulator steps
RESET_CYCLES = 4
QUIET_CYCLES = 64
PATIENCE = 4096
PORTS = (
    *("clk", "rst"),
    *(f"{end}_axis_t{name}" for end in "sm" for name in ("data", "valid", "ready", "last")),
    *(
        f"s_axil_{name}"
        for name in ("awaddr", "wdata", "wstrb", "bresp", "araddr", "rdata", "rresp")
    ),
    *(f"s_axil_{to}{name}" for to in ("aw", "w", "b", "ar", "r") for name in ("valid", "ready")),
)


@dataclass
class Timing:
    """The cycles in which the latest request began, and in which each word of its answer left."""

    request: int | None = None
    answer: list[int] = field(default_factory=list)


class Ports:
    """``stall`` is the share of cycles in which each end of each channel holds off."""

    def __init__(self, dut: Any, stall: float, seed: int) -> None:
        self.dut = dut
        self.patience = PATIENCE  # cycles without a transfer that count as a hang
        self.timing = Timing()
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        for port in PORTS:
            if not hasattr(dut, port):
                raise ValueError(f"the Verilog lacks the core's port {port}")
        dut.rst.value = 1
        domain = (dut.clk, dut.rst)
        # One lane of 32 bits moves whole words, which is faster than bytes.
        self.source = AxiStreamSource(
            AxiStreamBus.from_prefix(dut, "s_axis"), *domain, byte_lanes=1
        )
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *domain, byte_lanes=1)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *domain)
        self._in = (dut.s_axis_tvalid, dut.s_axis_tready)
        self._out = (dut.m_axis_tvalid, dut.m_axis_tready)
        self._stall, self._random = stall, random.Random(seed)
        self._stall_channels(self.source, self.sink)
        Clock(dut.clk, PERIOD, impl="gpi").start(start_high=False)

    async def reset(self) -> None:
        self.dut.rst.value = 1
        await ClockCycles(self.dut.clk, RESET_CYCLES)
        self.dut.rst.value = 0
        await RisingEdge(self.dut.clk)

    async def exchange(self, words: list[int], max_words: int) -> list[int]:
        """Send a packet and receive one, both at once."""
        await self.expect_silence(cycles=0)
        self.timing = Timing()
        self.source.send_nowait(words)
        watchers = [cocotb.start_soon(self._note_start()), cocotb.start_soon(self._note_answer())]
        try:
            answer = await self._while_moving(self._answer_and_drain(), max_words)
        finally:
            for watcher in watchers:
                watcher.cancel()
        return list(answer.tdata)

    async def discard(self) -> None:
        self.source.clear()
        self.source.assert_reset()
        await ClockCycles(self.dut.clk, RESET_CYCLES)
        self.sink.clear()

    async def read(self, address: int) -> int:
        reply = await self._register_access(self.registers.read(address, WORD_BYTES), address)
        return int.from_bytes(reply.data, "little")

    async def write(self, address: int, value: int) -> None:
        data = value.to_bytes(WORD_BYTES, "little")
        await self._register_access(self.registers.write(address, data), address)

    async def expect_silence(self, cycles: int = QUIET_CYCLES) -> None:
        """Every word from the core must belong to an answer that was asked for."""
        if cycles:
            await ClockCycles(self.dut.clk, cycles)
        if not self.sink.empty() or (cycles and self.sink.active):
            raise ProtocolError("the core sent words that answer no request")

    async def _answer_and_drain(self) -> Any:
        answer = await self.sink.recv()
        await self.source.wait()
        await RisingEdge(self.dut.clk)  # by which time the last word has been noted
        return answer

    async def _while_moving(self, work: Coroutine[Any, Any, Any], max_words: int) -> Any:
        """Wait for as long as words keep moving. It costs nothing in the cycles when they do."""
        task = cocotb.start_soon(work)
        try:
            while True:
                before = len(self.timing.answer)
                finished = await self._within(self.patience, task.complete)
                if len(self.timing.answer) > max_words:
                    raise ProtocolError(f"the answer runs past the {max_words} words that are due")
                if finished:
                    return task.result()
                if len(self.timing.answer) > before:
                    continue
                if not await self._within(self.patience, self._transfer(*self._in)) and (
                    len(self.timing.answer) == before and not task.done()
                ):
                    state = "took the request" if self.source.idle() else "stopped taking input"
                    raise CoreTimeout(
                        f"time-out: the core {state}, sent {before} words of its answer, "
                        f"and then hung for {self.patience} cycles"
                    )
        finally:
            task.cancel()

    async def _register_access(self, access: Coroutine[Any, Any, Any], address: int) -> Any:
        write, read = self.registers.write_if, self.registers.read_if
        channels = [write.aw_channel, write.w_channel, write.b_channel]
        channels += [read.ar_channel, read.r_channel]
        self._stall_channels(*channels)
        try:
            reply = await with_timeout(access, self.patience * PERIOD)
        except SimTimeoutError:
            raise CoreTimeout(
                f"time-out: register {address:#05x} did not answer in {self.patience} cycles"
            ) from None
        finally:
            for channel in channels:  # a pause generator wakes Python in every cycle
                channel.clear_pause_generator()
                channel.pause = False
        if reply.resp != AxiResp.OKAY:
            raise LinkError(f"the access to register {address:#05x} got {reply.resp.name}")
        return reply

    async def _within(self, cycles: int, event: Any) -> bool:
        try:
            await with_timeout(event, cycles * PERIOD)
        except SimTimeoutError:
            return False
        return True

    async def _transfer(self, valid: Any, ready: Any) -> int:
        """The next cycle in which a stream moves a word."""
        while True:
            await RisingEdge(self.dut.clk)
            if valid.value != 1:
                await RisingEdge(valid)
            elif ready.value == 1:
                return int(get_sim_time()) // PERIOD

    async def _note_start(self) -> None:
        self.timing.request = await self._transfer(*self._in)

    async def _note_answer(self) -> None:
        while True:
            self.timing.answer.append(await self._transfer(*self._out))

    def _stall_channels(self, *channels: Any) -> None:
        if self._stall:
            for channel in channels:
                channel.set_pause_generator(self._pauses(self._random.getrandbits(64)))

    def _pauses(self, seed: int) -> Iterator[bool]:
        generator = random.Random(seed)
        while True:
            yield generator.random() < self._stall
