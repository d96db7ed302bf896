"""The files through which the runner and the bench communicate, in a temporary folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ni1000.cosim.errors import UNKNOWN_OUTPUT, SimulationFailed
from ni1000.spec.formats import Integers

FOLDER_VARIABLE = "NI1000_JOB"
REQUEST = "request.pickle"
OUTCOME = "outcome.pickle"
PROGRESS = "progress"
LOCK = "runner.lock"  # held by the runner, so it comes free if the runner is killed
FROZEN = "frozen.txt"  # made when the bench starts; filled if simulated time stops
REQUEST_BUFFER = "request.bin"
ANSWER_BUFFER = "answer.hex"
SCRIPT = "script.bin"
PLAYED = "played.hex"
WAVES = "waves.vcd"
COVERAGE = "coverage.dat"  # Verilator's name for it
LOG = "simulator.log"


@dataclass(frozen=True)
class Job:
    scenario: Callable[..., Any]
    arguments: tuple[Any, ...]
    stall: float
    seed: int
    frozen_seconds: float


def job_folder() -> Path:
    return Path(os.environ[FOLDER_VARIABLE])


def read_log(name: str) -> Integers:
    """The three columns of a log from the harness. Each row is a cycle and two words, in hex."""
    try:
        log = bytes.fromhex((job_folder() / name).read_text())
    except ValueError:
        raise SimulationFailed(UNKNOWN_OUTPUT) from None
    return np.frombuffer(log, ">u4").reshape(-1, 3).T.astype(np.int64)


def report_progress(units: int) -> None:
    with (job_folder() / PROGRESS).open("ab") as file:
        file.write(bytes(units))
