"""A write that fails gives one line, which says where."""

import errno
import os
import re
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from ni1000.cosim.build import build
from ni1000.cosim.cache import cached
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.spec.errors import ToolError
from ni1000.support.files import write_atomically, writing_in
from tests.conftest import COMPACT, core, verilog_for
from tests.cosim.test_faults import with_stand_in
from tests.cosim.test_tools import identity

FULL, TOO_LARGE = os.strerror(errno.ENOSPC), os.strerror(errno.EFBIG)
COSIM = ["cosim", "m.npz", "d.npz", "--preset", "fit", "--sim", "icarus"]
pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@contextmanager
def files_of_at_most(size):
    """Stands in for a full disk, which takes privileges to make. Other programs inherit it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "command",
    [
        ["threshold", "m.npz", "--set", "0", "-o"],
        ["predict", "m.npz", "d.npz", "-o"],
        [*COSIM, "--report"],
        [*COSIM, "--trace"],
        [*COSIM, "--waves"],
    ],
    ids=lambda command: command[0] + command[-1],
)
def test_an_output_on_a_full_device(ni1000, model, command):
    Path("out").symlink_to("/dev/full")
    status, _, error = ni1000(*command, "out")
    assert (status, error.splitlines()[-1]) == (2, f"ni1000: error: out: {FULL}")


@pytest.mark.parametrize(
    ("command", "blamed"),
    [
        (["threshold", "m.npz", "--set", "0", "-o", "new.npz"], "new.npz"),
        (["verilog", "--preset", "tiny", "-o", "ip"], "ip/ni1000.v"),
        (["build", "--preset", "tiny", "-o", "made"], "made"),
    ],
    ids=["model", "package", "build"],
)
def test_a_file_that_cannot_grow(ni1000, model, monkeypatch, command, blamed):
    text = verilog_for(COMPACT)
    for module in ("export.package", "flow.build"):
        monkeypatch.setattr(f"ni1000.{module}.to_verilog", lambda *_, **__: text)
    with files_of_at_most(500):
        status, _, error = ni1000(*command)
    assert (status, error.splitlines()[-1]) == (2, f"ni1000: error: {blamed}: {TOO_LARGE}")
    assert not list(Path().rglob("*.part"))


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    ("redirection", "code"), [("> /dev/full", errno.ENOSPC), (">&-", errno.EBADF)]
)
def test_standard_output(model, unbuffered, redirection, code):
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m ni1000 predict m.npz d.npz {redirection}', sys.executable],
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        capture_output=True,
        text=True,
    )
    assert done.stderr == f"ni1000: error: standard output: {os.strerror(code)}\n"
    assert done.returncode == 2


def test_the_hidden_file_is_never_named(tmp_path):
    with pytest.raises(OSError) as raised, write_atomically(tmp_path / "out"):
        (tmp_path / "out").mkdir()  # so the rename fails
    assert raised.value.filename == str(tmp_path / "out") and ".part" not in str(raised.value)


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), write_atomically(tmp_path / "out"):
        (tmp_path / "absent").read_text()


def test_a_copy_blames_its_target(tmp_path):
    (tmp_path / "source").write_bytes(bytes(1000))
    with pytest.raises(OSError) as raised, files_of_at_most(500), writing_in(tmp_path):
        shutil.copyfile(tmp_path / "source", tmp_path / "target")
    assert raised.value.filename == str(tmp_path / "target")


def fail(folder):
    raise ToolError("syntax error")


@pytest.mark.parametrize(
    "make",
    [lambda folder: (folder / "file").write_bytes(bytes(1000)), fail, lambda folder: None],
    ids=["our write", "a tool that fails", "a tool that says nothing"],
)
def test_a_cache_entry_on_a_full_disk_is_named_and_does_not_count(tmp_path, monkeypatch, make):
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    with pytest.raises(OSError) as raised, files_of_at_most(500):
        cached("entry", make)
    assert raised.value.filename == str(tmp_path / "entry")
    assert not list(tmp_path.rglob(".complete"))


def test_a_compiler_that_filled_the_disk_is_found_out_before_its_files_go(tmp_path, monkeypatch):
    """Icarus leaves half a simulation then, and reports success."""
    silent = with_stand_in(find_simulator("icarus"), tmp_path, "iverilog", "touch sim.vvp")
    monkeypatch.setenv("NI1000_CACHE", str(tmp_path))
    with pytest.raises(OSError) as raised, files_of_at_most(20_000):
        build(b"", silent)
    assert Path(raised.value.filename).name.startswith("work")


@pytest.mark.parametrize("size", [10, 500], ids=["the runner's write", "the simulator's"])
def test_a_simulations_temporary_folder(size):
    compiled = core(COMPACT)
    with pytest.raises(OSError) as raised, files_of_at_most(size):
        simulate(compiled, identity)
    assert re.fullmatch(r"ni1000-\w+", Path(raised.value.filename).name)
