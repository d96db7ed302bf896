"""Runs that are killed, that meet each other, or that lack a tool."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from cocotb.task import resume

from ni1000.cosim.build import build
from ni1000.cosim.cache import cached
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.flow import tools
from ni1000.spec.errors import ToolError
from ni1000.spec.presets import fit
from ni1000.spec.registers import IDENTITY
from ni1000.spec.shape import Shape
from tests.conftest import COMPACT, ROOT, cases, core, verilog_for
from tests.cosim.test_tools import identity

BUILD = """
import pickle, sys
from ni1000.cosim.build import build
build(*pickle.load(open(sys.argv[1], "rb")))
"""


@pytest.fixture
def verilog():
    return verilog_for(fit(Shape(3, 1, 1, 2))).encode()


@pytest.fixture
def simulators(tmp_path, monkeypatch):
    """Both, as they are, and then an empty cache."""
    found = {name: find_simulator(name) for name in ("icarus", "verilator")}
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path / "cache"))
    return found


def with_stand_in(simulator, folder, program, script):
    (folder / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / program).chmod(0o755)
    return replace(simulator, search_path=f"{folder}{os.pathsep}{simulator.search_path}")


def wait_for(path):
    deadline = time.monotonic() + 600  # a YoWASP tool compiles itself on its first run
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_build_that_is_killed_leaves_nothing_that_counts(simulators, verilog, tmp_path):
    """Its compiler outlives it, too, and goes on writing."""
    started, icarus = tmp_path / "started", simulators["icarus"]
    script = f'touch "{started}"; while [ -e "{started}" ]; do echo half > sim.vvp; done'
    (tmp_path / "job").write_bytes(
        pickle.dumps((verilog, with_stand_in(icarus, tmp_path, "iverilog", script)))
    )
    with subprocess.Popen([sys.executable, "-c", BUILD, tmp_path / "job"]) as run:
        wait_for(started)
        run.kill()
    try:
        assert simulate(build(verilog, icarus), identity) == IDENTITY
    finally:
        started.unlink()


SIMULATE = """
import pickle, sys
from ni1000.cosim.runner import simulate
simulate(*pickle.load(open(sys.argv[1], "rb")))
"""
RUN_YOSYS = """
from pathlib import Path
from ni1000.flow import tools
tools.run("yosys", ["-p", "tee -o started log started; script never"], Path(), "Waiting")
"""


def linger(link, started, is_frozen):
    started.touch()
    while True:
        time.sleep(1) if is_frozen else resume(link.ports.idle)(100_000)


def assert_nothing_outlives(command, folder, stop):
    """Stop a program once it has made `started`. Its children and temporary files must go too."""
    (temporary := folder / "tmp").mkdir()
    settings = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=folder, env=settings, start_new_session=True) as run:
        try:
            wait_for(folder / "started")
            assert len(living(run.pid)) > 1 and list(temporary.iterdir())
            stop(run.pid)
            deadline = time.monotonic() + 10
            while living(run.pid):
                assert time.monotonic() < deadline, f"{living(run.pid)} still run"
                time.sleep(0.05)
            assert not list(temporary.iterdir())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def living(group):
    """The processes of a group, less those that have ended and wait only to be reaped."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
            found += [path.parent.name] * (int(its_group) == group and state != "Z")
    return found


STOPS = {
    "killed": lambda pid: os.kill(pid, signal.SIGKILL),
    "hung up": lambda pid: os.kill(pid, signal.SIGHUP),
    "terminal closed": lambda pid: os.killpg(pid, signal.SIGHUP),
}
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@needs_proc
@pytest.mark.parametrize("simulator", cases(["icarus", "verilator"], quick=1))
@pytest.mark.parametrize(
    ("stop", "is_frozen"), [*((stop, False) for stop in STOPS), ("killed", True)]
)
def test_a_simulator_ends_with_its_runner(simulator, stop, is_frozen, tmp_path):
    work = core(COMPACT, simulator), linger, tmp_path / "started", is_frozen
    (tmp_path / "job").write_bytes(pickle.dumps(work))
    assert_nothing_outlives([sys.executable, "-P", "-c", SIMULATE, "job"], tmp_path, STOPS[stop])


@pytest.mark.accept
@needs_proc
def test_an_fpga_tool_ends_with_its_build(tmp_path):
    os.mkfifo(tmp_path / "never")  # so Yosys waits for ever
    assert_nothing_outlives([sys.executable, "-c", RUN_YOSYS], tmp_path, STOPS["killed"])


def test_builds_at_once_compile_once(simulators, verilog, tmp_path):
    icarus, calls = simulators["icarus"], tmp_path / "calls"
    script = f'echo >> "{calls}"; sleep 1; exec "{icarus.program}" "$@"'
    slow = with_stand_in(icarus, tmp_path, "iverilog", script)
    (tmp_path / "job").write_bytes(pickle.dumps((verilog, slow)))
    runs = [subprocess.Popen([sys.executable, "-c", BUILD, tmp_path / "job"]) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert simulate(build(verilog, slow), identity) == IDENTITY
    assert calls.read_text() == "\n"


def test_a_run_that_waits_says_so_and_takes_over_from_one_that_fails(tmp_path, monkeypatch, caplog):
    """Installs go through the same cache as builds."""
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    caplog.set_level(logging.INFO, "ni1000")

    def fail_once_awaited(folder):
        (folder / "half").touch()
        deadline = time.monotonic() + 120
        while "Waiting for another run" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.02)
        raise ToolError("the download broke off")

    with ThreadPoolExecutor() as pool:
        first = pool.submit(cached, "entry", fail_once_awaited)
        wait_for(tmp_path / "entry" / "half")
        folder = cached("entry", lambda folder: (folder / "whole").touch())
    assert isinstance(first.exception(), ToolError) and "Waiting for another run" in caplog.text
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]


def test_a_compiler_that_fails_is_named_and_nothing_is_kept(simulators, verilog, tmp_path):
    broken = with_stand_in(
        simulators["verilator"], tmp_path, "make", "echo 'c++: error: no' ; exit 2"
    )
    with pytest.raises(
        ToolError, match=r"c\+\+: error: no.*check the C\+\+ compiler.*--sim icarus"
    ):
        build(verilog, broken)
    assert not list((tmp_path / "cache").rglob(".complete"))


def test_a_tool_that_is_killed_is_not_blamed_on_the_verilog(simulators, verilog, tmp_path):
    killed = with_stand_in(simulators["icarus"], tmp_path, "iverilog", "kill -9 $$")
    with pytest.raises(ToolError, match="iverilog was killed, perhaps for lack of memory"):
        build(verilog, killed)


def test_a_cache_that_cannot_be_used(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path / "file"))
    with pytest.raises(ToolError, match="set NI1000_CACHE to a folder that you can write"):
        cached("builds/entry", lambda folder: None)


def test_an_fpga_tool_that_cannot_start_is_not_noted_as_ready(tmp_path, monkeypatch):
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    monkeypatch.setattr(tools, "_command", lambda tool: [sys.executable, "-c", "raise MemoryError"])
    with pytest.raises(ToolError, match="icepack cannot start: MemoryError"):
        tools.environment("icepack")
    assert not list(tmp_path.rglob(".complete"))
