"""Commands that are stopped at the worst moment, that meet each other, or that lack a cache."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from ni1000.golden import load_model

TRAIN = ["train", "d.npz", "-o", "m.npz", "--kind", "rce"]
# The command, which sends itself a signal when half of the model file is written.
STOPPED = """
import os, sys
import numpy as np
from ni1000.cli.main import main

def half_save(file, **arrays):
    file.write(b"PK half")
    file.flush()
    os.kill(os.getpid(), int(sys.argv[1]))
    while True:
        pass

np.savez = half_save
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def data(model, rng):
    np.savez("d.npz", x=rng.normal(size=(60, 4)), y=np.arange(60) % 2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_training_that_is_stopped_leaves_the_old_model(data, stop):
    before = Path("m.npz").read_bytes()
    done = subprocess.run(
        [sys.executable, "-c", STOPPED, str(int(stop)), *TRAIN],
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's & ignores it
    )
    assert Path("m.npz").read_bytes() == before
    if stop != signal.SIGKILL:
        assert (done.returncode, done.stderr.splitlines()[-1]) == (
            130,
            "ni1000: error: interrupted",
        )
        assert sorted(path.name for path in Path().iterdir()) == ["d.npz", "m.npz"]


def test_trainings_at_once_leave_one_whole_model(data):
    command = [sys.executable, "-m", "ni1000", *TRAIN, "--neurons"]
    runs = [subprocess.Popen([*command, neurons], stdout=subprocess.DEVNULL) for neurons in "35"]
    assert [run.wait() for run in runs] == [0, 0]
    assert load_model("m.npz").kind == "rce"
    assert sorted(path.name for path in Path().iterdir()) == ["d.npz", "m.npz"]


def test_a_second_build_in_one_folder_is_refused(ni1000, tmp_path):
    (tmp_path / "work").mkdir()
    with FileLock(tmp_path / "work" / "lock"):
        status, _, error = ni1000("build", "--preset", "tiny", "-o", tmp_path)
    assert status == 2 and "another build is using" in error


def test_a_home_that_cannot_hold_a_cache(tmp_path):
    (tmp_path / "file").touch()
    done = subprocess.run(
        [sys.executable, "-m", "ni1000", "verilog", "--preset", "tiny", "-o", tmp_path / "rtl"],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3 and "set XDG_CACHE_HOME" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr and not list(tmp_path.glob("rtl/*"))
