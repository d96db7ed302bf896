from functools import cache
from pathlib import Path

import numpy as np
import pytest

from ni1000.cli.main import main
from ni1000.cosim.build import build
from ni1000.cosim.simulators import find_simulator
from ni1000.hdl import to_verilog

ROOT = Path(__file__).resolve().parents[1]

verilog_for = cache(to_verilog)


def core(config, simulator="icarus"):
    """A compiled simulation. Icarus compiles at once; Verilator takes a while but runs fast."""
    return build(verilog_for(config).encode(), find_simulator(simulator))


@pytest.fixture
def rng():
    return np.random.default_rng(1000)


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@pytest.fixture
def ni1000(capsys):
    """Runs a command, and returns its exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run
