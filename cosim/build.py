"""Compiling Verilog for a simulator, once for each distinct source."""

import hashlib
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cocotb
from cocotb_tools.config import libs_dir
from cocotb_tools.runner import Runner, get_runner

from ni1000.cosim.cache import cached
from ni1000.cosim.errors import ToolError
from ni1000.cosim.simulators import Simulator
from ni1000.hdl.verilog import TOP

log = logging.getLogger(__name__)

# Only the ports are visible to Python. That is several times faster than cocotb's default, and
# leaves the bench no way into the memories.
PUBLIC_PORTS = "`verilator_config\n" + "".join(
    f'public_flat_rw -module "{TOP}" -var "{ports}"\n' for ports in ("clk", "rst", "?_axi*")
)
ARGUMENTS = {"verilator": ["--no-public-flat-rw", "-Wno-fatal", "-Wno-lint"], "icarus": []}
EXECUTABLE = {"verilator": TOP, "icarus": "sim.vvp"}

# Settings of an outer make, pytest or cocotb run, which the runner would obey over its arguments.
FOREIGN_SETTINGS = re.compile(
    r"COCOTB_.*|SIM_CMD_.*|WAVES|GUI|PYTEST_CURRENT_TEST|MAKEFLAGS|MFLAGS|MAKELEVEL"
)


class VerilogRejected(ToolError):
    """The simulator found an error in the source."""


@dataclass(frozen=True)
class Build:
    simulator: Simulator
    folder: Path


def build(verilog: bytes, simulator: Simulator, *, waves: bool = False) -> Build:
    """A compiled simulation of this source, from the cache if it has one."""
    # The executable links to cocotb's libraries where they are installed.
    recipe = (simulator.program, simulator.version, cocotb.__version__, str(libs_dir), waves)
    key = hashlib.sha256(repr((recipe, ARGUMENTS, PUBLIC_PORTS)).encode() + verilog).hexdigest()
    folder = cached(
        f"builds/{simulator.name}-{key[:24]}",
        lambda folder: _compile(verilog, simulator, waves, folder),
    )
    return Build(simulator, folder)


@contextmanager
def cocotb_runner(simulator: Simulator, **settings: str) -> Iterator[Runner]:
    """cocotb's runner for this simulator. It reads ``os.environ``, so that changes meanwhile."""
    before = dict(os.environ)
    for name in filter(FOREIGN_SETTINGS.fullmatch, before):
        del os.environ[name]
    os.environ.update(settings, PATH=simulator.search_path)
    try:
        runner = get_runner(simulator.name)
        runner.log.setLevel(logging.ERROR)
        yield runner
    finally:
        os.environ.clear()
        os.environ.update(before)


def first_error(log_file: Path) -> str:
    """The line of a tool's log that is most likely to say what went wrong."""
    lines = log_file.read_text(errors="replace").strip().splitlines() or ["no output"]
    blamed = (line for line in lines if re.search(r"error\b.*:|syntax error|\*\*\*", line, re.I))
    return " ".join(next(blamed, lines[-1]).split())


def _compile(verilog: bytes, simulator: Simulator, waves: bool, folder: Path) -> None:
    log.info("Compiling the core with %s %s", simulator.name, simulator.version)
    work, log_file = folder / "work", folder / "build.log"
    sources = [folder / f"{TOP}.v"]
    sources[0].write_bytes(verilog)
    if simulator.name == "verilator":
        sources.insert(0, folder / "ports.vlt")
        sources[0].write_text(PUBLIC_PORTS)
    # Verilator's makefile would otherwise run conda's Python under our PYTHONPATH.
    make_flags = f"-j{os.cpu_count() or 1} PYTHON3={sys.executable}"
    try:
        with cocotb_runner(simulator, MAKEFLAGS=make_flags) as runner:
            runner.build(
                sources=sources,
                hdl_toplevel=TOP,
                build_args=ARGUMENTS[simulator.name],
                build_dir=work,
                timescale=("1ns", "1ns"),
                waves=waves,
                log_file=log_file,
            )
    except RuntimeError as error:
        reason = f"{first_error(log_file).replace(f'{folder}{os.sep}', '')} (see {log_file})"
        if simulator.name == "verilator" and (work / "Vtop.mk").exists():
            raise ToolError(f"the C++ compiler failed on Verilator's output: {reason}") from error
        raise VerilogRejected(f"{simulator.name} cannot compile the Verilog: {reason}") from error
    except ValueError as error:  # cocotb found no shared libpython
        raise ToolError(f"cocotb cannot run with this Python: {error}") from error
    (work / EXECUTABLE[simulator.name]).rename(folder / EXECUTABLE[simulator.name])
    shutil.rmtree(work)
