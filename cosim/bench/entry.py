"""The only cocotb test: it runs the job's scenario and saves its result or exception."""

import faulthandler
import pickle
import signal
import time
import traceback
from pathlib import Path
from typing import Any, TextIO

import cocotb
from cocotb.task import bridge
from cocotb.triggers import Timer

from ni1000.cosim.bench import job
from ni1000.cosim.bench.clocked import PERIOD, Clocked
from ni1000.cosim.bench.link import SimulatedLink, SimulatedSensor
from ni1000.cosim.bench.orphan import ending_with_the_runner
from ni1000.cosim.bench.ports import Ports

HEARTBEAT_CYCLES = 64
HEARTBEAT_SECONDS = 0.01


@cocotb.test()
async def run_job(dut: Any) -> None:
    folder = job.job_folder()
    with ending_with_the_runner(folder):
        await _run(dut, folder)


async def _run(dut: Any, folder: Path) -> None:
    work: job.Job = pickle.loads((folder / job.REQUEST).read_bytes())
    with (folder / job.FROZEN).open("w") as frozen:
        cocotb.start_soon(_heartbeat(work.frozen_seconds, frozen))
        try:
            has_host = hasattr(dut, "s_axis_tvalid")
            ports = (Ports if has_host else Clocked)(dut, work.stall, work.seed)
            await ports.reset()
            # A terminal that closes kills the runner, so this process must live to clean up. Set
            # before time advances, this would be replaced by Icarus's own handler.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            link = SimulatedLink(ports) if isinstance(ports, Ports) else SimulatedSensor(ports)
            outcome = await bridge(work.scenario)(link, *work.arguments)
            if isinstance(ports, Ports):
                await ports.expect_silence()
        except Exception as error:
            error.add_note(f"In the simulator:\n{traceback.format_exc()}")
            outcome = error
        finally:
            faulthandler.cancel_dump_traceback_later()
    (folder / job.OUTCOME).write_bytes(pickle.dumps(outcome))


async def _heartbeat(seconds: float, report: TextIO) -> None:
    """A watchdog: end the process if simulated time stops, as no cycle time-out fires then."""
    cycles = HEARTBEAT_CYCLES
    while True:
        faulthandler.dump_traceback_later(seconds, file=report, exit=True)
        renew = time.monotonic() + seconds / 10
        while (asleep := time.monotonic()) < renew:
            await Timer(cycles * PERIOD)
            # Each beat wakes Python, so a fast simulation gets fewer of them.
            is_early = time.monotonic() - asleep < HEARTBEAT_SECONDS
            cycles = 2 * cycles if is_early else max(cycles // 2, HEARTBEAT_CYCLES)
