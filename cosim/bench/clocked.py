"""The clock and the reset, which every core has."""

import logging
import random
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from ni1000.cosim.bench.patience import PATIENCE

PERIOD = 10  # simulator steps
RESET_CYCLES = 4


class Clocked:
    """Starts the clock, with the core in reset. A stream stalls in a share ``stall`` of cycles."""

    def __init__(self, dut: Any, stall: float, seed: int) -> None:
        self.dut, self.stall, self._random = dut, stall, random.Random(seed)
        self.patience = PATIENCE  # cycles without a transfer that count as a hang
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut.rst.value = 1
        if hasattr(dut, "feeder_run"):
            dut.feeder_run.value = 0
        Clock(dut.clk, PERIOD, impl="gpi").start(start_high=False)

    def new_seed(self) -> int:
        return self._random.getrandbits(32)

    async def idle(self, cycles: int) -> None:
        await ClockCycles(self.dut.clk, cycles)

    async def reset(self, cycles: int = RESET_CYCLES) -> None:
        self.dut.rst.value = 1
        await self.idle(cycles)
        self.dut.rst.value = 0
        await RisingEdge(self.dut.clk)
