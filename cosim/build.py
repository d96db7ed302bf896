"""Compiling Verilog for a simulator, once for each distinct source."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cocotb
from cocotb_tools.config import libs_dir, share_dir

from ni1000.cosim.bench.harness import HARNESS, core_ports, harness
from ni1000.cosim.bench.job import WAVES
from ni1000.cosim.cache import cached, content_key
from ni1000.cosim.errors import VerilogRejected, first_error
from ni1000.cosim.simulators import Simulator
from ni1000.cosim.top_module import (
    has_host,
    has_port,
    has_wishbone,
    port_words,
    sensor_widths,
    top_name,
)
from ni1000.hdl.verilog import TOP
from ni1000.spec.errors import ToolError
from ni1000.support.files import writing_in

log = logging.getLogger(__name__)

SOURCE = f"{TOP}.v"
# Verilator's own choice, -Os, takes longer to compile and simulates no faster.
OPTIMISATION = ("OPT_FAST=-O1", "OPT_GLOBAL=-O1")
# Each C++ file reads Verilator's headers again, so with fewer cores they are quicker joined.
CORES_TO_SPLIT = 4
# Verilator would join them all. But the code that runs only once stays apart and is not optimised,
# as it can take minutes with built-in weights. `runtime` is the objects that all designs share.
MAKEFILE = """\
ifeq ($(VM_PARALLEL_BUILDS),0)
override VM_SLOW :=
VK_OBJS := once.o
endif
include Vtop.mk
runtime: $(VK_GLOBAL_OBJS)
once.o: override OPT_FAST :=
once.cpp: $(addsuffix .cpp,$(VM_CLASSES_SLOW) $(VM_SUPPORT_SLOW))
\t$(VERILATOR_INCLUDER) -DVL_INCLUDE_OPT=include $^ > $@
"""


@dataclass(frozen=True)
class Build:
    simulator: Simulator
    folder: Path


@dataclass(frozen=True)
class BuildScript:
    """Files to write and commands to run in a scratch folder. The first command reads the source.

    Every path is relative, because make cannot cope with a space in one.
    """

    files: dict[str, str]
    commands: list[list[str]]
    product: str  # the name under which cocotb's runner looks for it
    # Runs after the first command, and makes the object files that all designs share.
    runtime: list[str] | None = None


def build(
    verilog: bytes, simulator: Simulator, *, waves: bool = False, coverage: bool = False
) -> Build:
    """A compiled simulation of this source, from the cache if it has one.

    With ``coverage``, Verilator counts the lines that run.
    """
    is_verilator, top = simulator.name == "verilator", top_name(verilog)
    around = harness(
        top,
        bursts=is_verilator and not waves,
        active_low_reset=has_port(verilog, "rst_n"),
        host=has_host(verilog),
        sensor=sensor_widths(verilog),
        words=port_words(verilog),
        wishbone=has_wishbone(verilog),
    )
    script = _verilator(around, top, waves, coverage) if is_verilator else _icarus(around, waves)
    folder = cached(
        f"builds/{simulator.name}-{_key(simulator, script, verilog)}",
        lambda folder: _compile(verilog, simulator, script, folder),
    )
    return Build(simulator, folder)


def make_flags() -> str:
    """How to spread Verilator's C++ build over this machine. It does not change the result."""
    cores = os.cpu_count() or 1
    return f"-j{cores}" + " VM_PARALLEL_BUILDS=0" * (cores < CORES_TO_SPLIT)


def _key(simulator: Simulator, *inputs: object) -> str:
    tools = (simulator.program, simulator.version, cocotb.__version__)
    return content_key(tools, inputs)


def _verilator(around: str, top: str, waves: bool, coverage: bool) -> BuildScript:
    # Only the ports are visible to Python. That is several times faster than cocotb's default, and
    # ensures that the bench cannot reach into the memories.
    names = ("clk", "rst", "?_axi*", "buffer_*", "feeder_*", *["s_wb_*"] * ("s_wb_" in around))
    ports = [f'public_flat_rw -module "{HARNESS}" -var "{name}"' for name in names]
    ports.append(f'public_flat_rd -module "{top}" -var "irq"')
    translate = [
        *("verilator", "--cc", "--exe", "--vpi", "-Mdir", ".", "--prefix", "Vtop", "-o", HARNESS),
        *("--top-module", HARNESS, "--timescale", "1ns/1ns", "-Wno-fatal", "-Wno-lint"),
        *("-LDFLAGS", "-Lcocotb-libs -lcocotbvpi_verilator -Wl,--allow-shlib-undefined"),
        *(["--trace"] if waves else []),
        *(["--coverage-line"] if coverage else []),
        *("cocotb-share/lib/verilator/verilator.cpp", "ports.vlt", SOURCE, "harness.v"),
    ]
    files = {
        "ports.vlt": "\n".join(["`verilator_config", *ports, ""]),
        "harness.v": around,
        "Makefile": MAKEFILE,
    }
    make = ["make", "PYTHON3=./python", *OPTIMISATION]
    return BuildScript(files, [translate, make], HARNESS, runtime=[*make, "runtime"])


def _icarus(around: str, waves: bool) -> BuildScript:
    dump = f'initial begin $dumpfile("{WAVES}"); $dumpvars(0, {HARNESS}); end' if waves else ""
    files = {
        "harness.v": around,
        "options": "+timescale+1ns/1ns\n",
        "waves.v": f"module ni1000_waves; {dump} endmodule\n",
    }
    command = [
        *("iverilog", "-g2012", "-f", "options", "-s", HARNESS, "-s", "ni1000_waves"),
        *("-o", "sim.vvp", SOURCE, "harness.v", "waves.v"),
    ]
    return BuildScript(files, [command], "sim.vvp")


def _compile(verilog: bytes, simulator: Simulator, script: BuildScript, folder: Path) -> None:
    log.info("Compiling the core with %s %s", simulator.name, simulator.version)
    # A unique folder, because the compilers of a run that was killed may still be writing to
    # theirs.
    work, log_file = Path(tempfile.mkdtemp(prefix="work", dir=folder)), folder / "build.log"
    (work / SOURCE).write_bytes(verilog)
    for name, text in script.files.items():
        (work / name).write_text(text)
    links = {"cocotb-libs": libs_dir, "cocotb-share": share_dir, "python": Path(sys.executable)}
    for name, target in links.items():
        (work / name).symlink_to(target)

    def failure(command: list[str]) -> str | None:
        settings = {"PATH": simulator.search_path, "MAKEFLAGS": make_flags()}
        with (
            writing_in(Path(tempfile.gettempdir())),
            writing_in(work),
            log_file.open("wb") as output,
        ):
            status = subprocess.run(
                command, cwd=work, env=os.environ | settings, stdout=output, stderr=output
            ).returncode
        if status < 0 or status == 128 + signal.SIGKILL:
            raise ToolError(f"{command[0]} was killed, perhaps for lack of memory: try again")
        return f"{first_error(log_file)} (see {log_file})" if status else None

    def compile_cpp(command: list[str]) -> None:
        if reason := failure(command):
            raise ToolError(
                f"the C++ build of the simulation failed: {reason}; "
                "check the C++ compiler on PATH, or use --sim icarus, which needs none"
            )

    def make_runtime(shared: Path) -> None:
        compile_cpp(script.runtime or [])
        for made in work.glob("*.o"):
            shutil.copyfile(made, shared / made.name)

    first, *rest = script.commands
    if reason := failure(first):
        inputs, outputs = core_ports(has_wishbone(verilog))
        lacking = [name for name in inputs | outputs if name.encode() not in verilog]
        if lacking and "harness.v" in reason:
            reason = f"it lacks the core's port {lacking[0]} (see {log_file})"
        raise VerilogRejected(f"{simulator.name} cannot compile the Verilog: {reason}")
    if script.runtime:
        for made in cached(f"builds/runtime-{_key(simulator, first)}", make_runtime).glob("*.o"):
            shutil.copyfile(made, work / made.name)
    for command in rest:
        compile_cpp(command)
    (work / script.product).rename(folder / script.product)
    shutil.rmtree(work)
