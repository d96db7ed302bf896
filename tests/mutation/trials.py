"""Runs of the regression, each in a copy of one simulator's process, which saves starting it."""

import faulthandler
import gc
import os
import shutil
import signal
from contextlib import suppress
from multiprocessing import Pipe

from cocotb.task import bridge, resume

from tests.mutation.screen import TRACE
from tests.regression.session import session

MOST_SECONDS = 600  # of one run


def failures(link, core, run, numbers):
    """How the run fails on each of these mutants, or None if it passes."""
    return [_in_a_copy(_on_a_mutant, link, core, run, number) for number in numbers]


def record(link, core, traces):
    """Write each run's trace to its path. Returns how each fails, as none should."""
    return [_in_a_copy(_recorded, link, core, run, path) for run, path in traces.items()]


async def _on_a_mutant(link, core, run, number):
    link.ports.dut.core.chosen.value = number
    await _run(link, core, run)


async def _recorded(link, core, run, path):
    link.ports.dut.core.recording.value = 1
    await _run(link, core, run)
    link.ports.dut.core.recording.value = 0
    await link.ports.idle(2)
    shutil.move(TRACE, path)


async def _run(link, core, run):
    link.ports._random.seed(run.seed)
    await link.ports.reset()
    await bridge(session)(link, core, run.seed, run.length, run.storm, run.episode)
    await link.ports.expect_silence()


@resume
async def _in_a_copy(work, *arguments):
    # The watchdog would see time stand still here, and a copy would lack its thread.
    faulthandler.cancel_dump_traceback_later()
    gc.freeze()
    ours, theirs = Pipe()
    if child := os.fork():
        theirs.close()
        os.waitpid(child, 0)
        with suppress(EOFError):
            return ours.recv()
        return None  # a simulator that dies has caught nothing
    try:
        signal.alarm(MOST_SECONDS)
        await work(*arguments)
        theirs.send(None)
    except Exception as error:
        where = [note for note in getattr(error, "__notes__", []) if note.startswith("In episode")]
        theirs.send(" ".join([*where, f"{type(error).__name__}: {error}"]).splitlines()[0][:160])
    finally:
        os._exit(0)
