"""Simulations that run without cocotb, and the tools on their PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ni1000.cosim.build import MAKEFILE, OPTIMISATION, make_flags
from ni1000.cosim.cache import cached, content_key
from ni1000.cosim.simulators import find_simulator


def run(*command, folder, check=True, **options):
    """Run a command that may need either simulator, and return it with its output."""
    places = [str(Path(sys.executable).parent)]
    places += [find_simulator(name).search_path for name in ("verilator", "icarus")]
    done = subprocess.run(
        [str(part) for part in command],
        cwd=folder,
        env=os.environ | {"PATH": os.pathsep.join(places)},
        capture_output=True,
        text=True,
        timeout=1800,
        **options,
    )
    assert not (check and done.returncode), (done.stdout + done.stderr)[-3000:]
    return done


def verilated(verilog, top, harness, product, *options):
    """Verilog and a C++ harness, built into one file, from the cache if it is there."""
    source, simulator = harness.read_text(), find_simulator("verilator")
    tools = (options, MAKEFILE, OPTIMISATION, simulator.version)
    compiler = ("make", "PYTHON3=python", *OPTIMISATION, *make_flags().split())

    def make(folder):
        (folder / "design.v").write_text(verilog)
        (folder / "harness.cpp").write_text(source)
        (folder / "Makefile").write_text(MAKEFILE)
        run(
            *("verilator", "--cc", "--exe", "-Mdir", ".", "--prefix", "Vtop"),
            *("--top-module", top, "-Wno-fatal", "-Wno-lint", "--no-timing", *options),
            *("-o", product, "design.v", "harness.cpp"),
            folder=folder,
        )

        def make_runtime(shared):
            run(*compiler, "runtime", folder=folder)
            for made in folder.glob("*.o"):
                shutil.copy(made, shared)

        for made in cached(f"builds/runtime-{content_key(tools)}", make_runtime).glob("*.o"):
            shutil.copy(made, folder)
        run(*compiler, folder=folder)

    return cached(f"builds/native-{content_key(verilog, source, tools)}", make) / product
