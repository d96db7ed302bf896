import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from ni1000.cli.main import main
from ni1000.cosim.build import build
from ni1000.cosim.simulators import find_simulator
from ni1000.hdl import to_verilog
from ni1000.spec import PRESETS, Config
from tests.generated import cached_convert

ROOT = Path(__file__).resolve().parents[1]
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the exporters load ONNX Runtime before the product does

# A core whose datapath is wider in every way than any model that it can hold.
OVERSIZED = Config(
    lanes=32,
    units=4,
    weights=32,
    neurons=2,
    inputs=2,
    classes=2,
    output_weights=12,
    hidden_per_cycle=4,
    classes_per_cycle=3,
)

# Every mode, in a core that is quick to build and to simulate.
COMPACT = Config(
    lanes=16,
    units=2,
    weights=2048,
    neurons=32,
    inputs=64,
    classes=12,
    output_weights=384,
    hidden_per_cycle=1,
    classes_per_cycle=2,
)

# The fewest lanes that get registers in their long wires.
RELAYED = replace(COMPACT, lanes=512, units=4, weights=4096, hidden_per_cycle=2)

# Layers, a front end, both products and every mode, in a core that is quick to build and simulate.
LAYERED = Config(
    lanes=32,
    units=4,
    weights=4096,
    neurons=96,
    inputs=128,
    classes=9,
    output_weights=768,
    hidden_per_cycle=2,
    classes_per_cycle=2,
    neighbours=2,
    save_rams=True,
    layers=8,
    activations=512,
    pooled_neurons=11,
    coefficients=40,
    scratch=130,
    history=256,
    one_distance=True,
)

# The same with shared weight reads and wide ports.
WIDE = replace(LAYERED, weights=6144, samples=4, port_bits=64, relays=1)

# `full` with two lanes of one distance for each of its own.
TWICE_FULL = replace(
    PRESETS["full"],
    samples=2,
    port_bits=64,
    output_weights=40960,
    hidden_per_cycle=8,
    one_distance=True,
)

verilog_for = cache(to_verilog)


def core(config, simulator="icarus"):
    """A compiled simulation. Icarus compiles at once; Verilator takes a while but runs fast."""
    return build(verilog_for(config).encode(), find_simulator(simulator))


@pytest.fixture(autouse=True, scope="session")
def verilog_comes_from_the_cache():
    with patch("ni1000.hdl.verilog.convert", cached_convert):
        yield


@pytest.fixture(autouse=True)
def each_core_is_generated_once(monkeypatch):
    def generate(config, model, **form):
        is_plain = not (model or any(form.values()))
        return verilog_for(config) if is_plain else to_verilog(config, model=model, **form)

    monkeypatch.setattr("ni1000.cosim.cosimulate.to_verilog", generate)


def cases(values, quick):
    """The first few of them for `make test`, and the rest for `make accept`."""
    rows = (each if isinstance(each, tuple) else (each,) for each in values)
    marks = [pytest.mark.accept]
    return [pytest.param(*row, marks=marks * (n >= quick)) for n, row in enumerate(rows)]


def seeds(count, quick):
    return cases(range(count), quick)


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


@pytest.fixture
def results(ni1000):
    """Runs a command that must succeed, and returns its JSON."""

    def run(*arguments):
        status, out, err = ni1000(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run
