"""The core's buses. Every wait here is bounded.

cocotbext-axi drives the short exchanges, ``buffers`` the long ones, and ``register_bus`` the rest.
"""

import random
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from ni1000.cosim.bench import buffers
from ni1000.cosim.bench.clocked import PERIOD, RESET_CYCLES, Clocked
from ni1000.cosim.bench.register_bus import AxiRegisters, WishboneRegisters
from ni1000.firmware.errors import CoreTimeout, LinkError, ProtocolError
from ni1000.spec.formats import Integers
from ni1000.spec.words import WORD_BITS

QUIET_CYCLES = 64
LONG_WORDS = 2048


@dataclass
class Timing:
    """The cycles in which the latest request began, and in which each word of its answer left."""

    request: int | None = None
    answer: list[int] = field(default_factory=list)


class Ports(Clocked):
    """Drives the streams and the registers. Each channel stalls in a share ``stall`` of cycles."""

    def __init__(self, dut: Any, stall: float, seed: int) -> None:
        self.long_words = LONG_WORDS  # a longer request and answer together use `buffers`
        self.timing = Timing()
        super().__init__(dut, stall, seed)
        buffers.rest(dut)
        domain = (dut.clk, dut.rst)
        # The drivers move whole words, which is faster than bytes. A `tkeep` tells them so itself.
        self._is_wide = len(dut.s_axis_tdata) > WORD_BITS
        lanes = None if self._is_wide else 1
        requests, answers = (AxiStreamBus.from_prefix(dut, name) for name in ("s_axis", "m_axis"))
        self.source = AxiStreamSource(requests, *domain, byte_lanes=lanes)
        self.sink = AxiStreamSink(answers, *domain, byte_lanes=lanes)
        is_wishbone = hasattr(dut, "s_wb_cyc")
        self.registers = WishboneRegisters(dut, seed) if is_wishbone else AxiRegisters(dut)
        self._in = (dut.s_axis_tvalid, dut.s_axis_tready)
        self._out = (dut.m_axis_tvalid, dut.m_axis_tready)
        self.stall_by(stall)

    def stall_by(self, stall: float) -> None:
        self.stall = stall
        self._rest_channels(self.source, self.sink)
        self._stall_channels(self.source, self.sink)

    @contextmanager
    def stalling_registers(self) -> Iterator[None]:
        channels = self.registers.channels
        self._stall_channels(*channels)
        try:
            yield
        finally:
            self._rest_channels(*channels)

    async def exchange(self, words: Integers, max_words: int) -> Integers:
        """Send a packet and receive one, both at once."""
        await self.expect_silence(cycles=0)
        if len(words) + max_words > self.long_words:
            return await self._exchange_buffered(words, max_words)
        self.timing = Timing()
        self.source.send_nowait(words.tolist())
        watchers = [cocotb.start_soon(self._note_start()), cocotb.start_soon(self._note_answer())]
        try:
            answer = await self._while_moving(self._answer_and_drain(), max_words)
        finally:
            for watcher in watchers:
                watcher.cancel()
        return np.array(answer.tdata, np.int64)

    async def discard(self) -> None:
        self.source.clear()
        self.source.assert_reset()
        await self.idle(RESET_CYCLES)
        self.sink.clear()

    async def read(self, address: int) -> int:
        return await self._register_access(address, None)

    async def write(self, address: int, value: int) -> None:
        await self._register_access(address, value)

    async def expect_silence(self, cycles: int = QUIET_CYCLES) -> None:
        """Every word from the core must belong to an answer that was asked for."""
        if cycles:
            await self.idle(cycles)
        if not self.sink.empty() or (cycles and self.sink.active):
            raise ProtocolError("the core sent words that answer no request")

    async def _exchange_buffered(self, words: Integers, max_words: int) -> Integers:
        seed = self.new_seed()
        self._rest_channels(self.source, self.sink)
        moved = await buffers.run(
            self.dut, words, max_words, patience=self.patience, stall=self.stall, seed=seed
        )
        self._stall_channels(self.source, self.sink)
        self.timing = Timing(moved.began, moved.cycles.tolist())
        self._check_length(max_words)
        if moved.taken < len(words) or not moved.ended:
            raise self._hang(took_request=moved.taken == len(words))
        return moved.answer

    def _check_length(self, max_words: int) -> None:
        if len(self.timing.answer) > max_words:
            raise ProtocolError(f"the answer runs past the {max_words} words that are due")

    def _hang(self, took_request: bool) -> CoreTimeout:
        state = "took the request" if took_request else "stopped taking input"
        return CoreTimeout(
            f"time-out: the core {state}, sent {len(self.timing.answer)} words of its answer, "
            f"and then hung for {self.patience} cycles"
        )

    async def _answer_and_drain(self) -> Any:
        answer = await self.sink.recv()
        await self.source.wait()
        await RisingEdge(self.dut.clk)  # by which time the last word has been noted
        return answer

    async def _while_moving(self, work: Coroutine[Any, Any, Any], max_words: int) -> Any:
        """Await ``work``, and time out only if no word moves for ``patience`` cycles.

        It checks once in each such period, not in every cycle, so Python can sleep meanwhile.
        """
        task = cocotb.start_soon(work)
        try:
            while True:
                before = len(self.timing.answer)
                finished = await self._within(self.patience, task.complete)
                self._check_length(max_words)
                if finished:
                    return task.result()
                if len(self.timing.answer) > before:
                    continue
                if not await self._within(self.patience, self._transfer(*self._in)) and (
                    len(self.timing.answer) == before and not task.done()
                ):
                    raise self._hang(took_request=self.source.idle())
        finally:
            task.cancel()

    async def _register_access(self, address: int, value: int | None) -> int:
        try:
            with self.stalling_registers():
                access = self.registers.access(address, value)
                found = await with_timeout(access, self.patience * PERIOD)
        except SimTimeoutError:
            raise CoreTimeout(
                f"time-out: register {address:#05x} did not answer in {self.patience} cycles"
            ) from None
        if found is None:
            raise LinkError(f"the access to register {address:#05x} got {self.registers.refusal}")
        return found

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
            cycle = await self._transfer(*self._out)
            words = str(self.dut.m_axis_tkeep.value).count("1") if self._is_wide else 1
            self.timing.answer += [cycle] * words

    def _stall_channels(self, *channels: Any) -> None:
        if self.stall:
            for channel in channels:
                channel.set_pause_generator(self._pauses(self._random.getrandbits(64)))

    def _rest_channels(self, *channels: Any) -> None:
        """Stop stalling these channels, because a pause generator wakes Python in every cycle."""
        for channel in channels:
            channel.clear_pause_generator()
            channel.pause = False

    def _pauses(self, seed: int) -> Iterator[bool]:
        generator = random.Random(seed)
        while True:
            yield generator.random() < self.stall
