"""A sensor in the Verilog harness: it plays a script from a file, and logs what comes out.

A script is rows of two words: a ``STEP``, and a number. Python sleeps while it plays.
"""

import contextlib
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge

from ni1000.cosim.bench import job
from ni1000.cosim.bench.clocked import Clocked
from ni1000.firmware.errors import CoreTimeout, ProtocolError
from ni1000.spec.formats import Format, Integers
from ni1000.spec.front_end import RAW
from ni1000.spec.sensor import BIT
from ni1000.spec.words import Word

# A step waits until its number of cycles have passed since the step before. Unless it is `forced`,
# a value then waits for room, and for any random stall. The cycle of a `marked` step is logged.
STEP = Word(value=RAW, action=Format(4), last=BIT, forced=BIT, marked=BIT)
ANSWER = Word(best=Format(16), verdict=Format(4), taught=Format(4), event=Format(4))
STALL_ONE = 1 << 16


class Action(IntEnum):
    VALUE = 0
    LABEL = 1
    RESTART = 2
    AWAIT = 3  # its number is how many answers must have come, and not cycles
    ROOM = 4  # it only waits for room
    QUIET = 5  # its number is of cycles in which no answer has come either


class Event(IntEnum):
    ANSWER = 0
    OVERRUN = 1
    MARK = 2
    TIME_OUT = 3
    BABBLE = 4


@dataclass(frozen=True)
class Played:
    answers: dict[str, Integers]  # the fields of ``ANSWER``, `detail` and `cycle`
    overruns: Integers  # the cycle of each
    marks: Integers


def step(action: Action, number: int = 0, value: int = 0) -> Integers:
    word = STEP.pack(action=action, value=value, last=0, forced=0, marked=0)
    return np.array([[word, number]])


def values(readings: Integers) -> Integers:
    """A step for each value, with no gaps."""
    last = np.broadcast_to(np.arange(readings.shape[1]) == readings.shape[1] - 1, readings.shape)
    words = STEP.pack(action=Action.VALUE, value=readings, last=last, forced=0, marked=0).ravel()
    return np.column_stack([words, np.zeros_like(words)])


def flag(name: str) -> int:
    return 1 << STEP.places()[name].start


async def start(ports: Clocked, script: Integers) -> None:
    folder, dut = job.job_folder(), ports.dut
    settings = [len(script), ports.patience, int(ports.stall * STALL_ONE), ports.new_seed() | 1]
    np.concatenate([settings, script.ravel()]).astype(">u4").tofile(folder / job.SCRIPT)
    dut.feeder_run.value = 1
    with contextlib.chdir(folder):  # the harness opens relative paths
        await ClockCycles(dut.clk, 2)


async def finish(ports: Clocked) -> Played:
    dut = ports.dut
    dut.feeder_run.value = 0
    if dut.feeder_done.value != 1:
        await RisingEdge(dut.feeder_done)
    await ClockCycles(dut.clk, 2)
    cycles, words, details = job.read_log(job.PLAYED)
    found = ANSWER.unpack(words) | {"detail": details, "cycle": cycles}
    kinds = found["event"]
    answers = {name: column[kinds == Event.ANSWER] for name, column in found.items()}
    if Event.BABBLE in kinds:
        raise ProtocolError("the core goes on answering, though it has had no values to answer")
    if Event.TIME_OUT in kinds:
        raise CoreTimeout(
            f"time-out: the core gave {len(answers['cycle'])} answers, "
            f"and then hung for {ports.patience} cycles"
        )
    return Played(answers, cycles[kinds == Event.OVERRUN], cycles[kinds == Event.MARK])
