"""Long exchanges: the Verilog harness reads the request from a file and logs the answer.

Python sleeps from the first word to the last, so the simulator runs at full speed.
"""

import contextlib
from dataclasses import dataclass
from typing import Any

from cocotb.triggers import ClockCycles, RisingEdge

from ni1000.cosim.bench import job
from ni1000.spec.formats import Integers


@dataclass(frozen=True)
class Transfers:
    taken: int  # the words of the request that the core accepted
    began: int | None  # the cycle in which it accepted the first
    answer: Integers
    cycles: Integers  # the cycle of each word of the answer
    ended: bool  # the answer ended with TLAST


def rest(dut: Any) -> None:
    dut.buffer_run.value = 0


async def run(
    dut: Any, request: Integers, max_words: int, *, patience: int, stall: float, seed: int
) -> Transfers:
    """Run until both packets are through, the answer is too long, or the core hangs."""
    folder = job.job_folder()
    request.astype(">u4").tofile(folder / job.REQUEST_BUFFER)  # $fread is big-endian
    dut.buffer_words.value = len(request)
    dut.buffer_limit.value = max_words
    dut.buffer_patience.value = patience
    dut.buffer_stall.value = int(stall * (1 << len(dut.buffer_stall)))
    dut.buffer_seed.value = seed | 1
    dut.buffer_run.value = 1
    # The harness opens relative paths, and a scenario may have changed the working directory.
    with contextlib.chdir(folder):
        await RisingEdge(dut.buffer_done)
    rest(dut)
    await ClockCycles(dut.clk, 2)
    cycles, answer, flags = job.read_log(job.ANSWER_BUFFER)
    taken = int(dut.buffer_taken.value)
    began = int(dut.buffer_began.value) if taken else None
    return Transfers(taken, began, answer, cycles, ended=bool((flags & 1).any()))
