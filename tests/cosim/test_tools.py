"""Choosing a simulator, and the cache."""

import logging
import os

import pytest
import rattler

from ni1000.cosim.build import build
from ni1000.cosim.cache import cached
from ni1000.cosim.errors import ToolError
from ni1000.cosim.simulators import find_simulator


def script(path, output=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{output}'\n")
    path.chmod(0o755)


@pytest.fixture
def tools(tmp_path, monkeypatch, caplog):
    """An empty cache, a PATH with a compiler but no simulator, and a stand-in for conda-forge."""

    async def solve(channels, *_, **__):
        assert channels == ["conda-forge"]

    async def install(records, prefix, **_):
        script(prefix / "bin" / "verilator", "Verilator 5.052 2026-01-01")

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    caplog.set_level(logging.INFO, "ni1000")
    for helper in ("make", "perl", "c++"):
        script(tmp_path / "bin" / helper)
    return tmp_path / "bin"


@pytest.mark.parametrize("version", ["5.036", "5.100"])
def test_a_suitable_simulator_on_path_is_used(tools, caplog, version):
    script(tools / "verilator", f"Verilator {version} 2025-04-27")
    assert find_simulator("verilator").program == str(tools / "verilator")
    assert not caplog.text


@pytest.mark.parametrize(
    ("banner", "removed", "reason"),
    [
        ("", "verilator", "Verilator is not on PATH"),
        ("Verilator 5.006 2023-01-22", None, "5.006 on PATH is older than 5.036"),
        ("Verilator 5.040", "c++", "needs c++"),
        ("command not found", None, "does not report a version"),
    ],
)
def test_otherwise_it_says_why_and_installs_one_once(tools, caplog, banner, removed, reason):
    script(tools / "verilator", banner)
    if removed:
        (tools / removed).unlink()
    assert [find_simulator("verilator").version for _ in range(2)] == ["5.052"] * 2
    assert len(caplog.messages) == 1
    assert reason in caplog.text


def test_a_failed_install_says_what_to_do(tools, monkeypatch):
    async def offline(*_, **__):
        raise RuntimeError("no route to host")

    monkeypatch.setattr(rattler, "solve", offline)
    with pytest.raises(ToolError, match=r"no route to host.*put Verilator 5\.036 or later on PATH"):
        find_simulator("verilator")


def test_an_interrupted_entry_is_made_afresh(tools):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("entry", interrupted)
    folder = cached("entry", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
    assert cached("entry", interrupted) == folder


def test_builds_are_cached_by_content(tmp_path, monkeypatch, caplog):
    icarus = find_simulator("icarus")
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    caplog.clear()
    caplog.set_level(logging.INFO, "ni1000")
    environment = dict(os.environ)
    first, same, other = (build(b"module ni1000; wire %c; endmodule" % n, icarus) for n in b"aab")
    assert first == same != other
    assert caplog.text.count("Compiling") == 2
    assert dict(os.environ) == environment
