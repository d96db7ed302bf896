"""The README's commands, with the committed tree installed away from the checkout."""

import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from tests.conftest import ROOT

pytestmark = [
    pytest.mark.accept,
    pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout"),
]

_, RECORDING, TABLE = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
URL = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips want a host


def shell(folder, commands):
    """Run them with only the folder's own environment, which has nothing but ni1000's needs."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = os.pathsep.join([str(folder / "venv/bin"), os.defpath])
    return subprocess.check_output(["sh", "-ec", commands], cwd=folder, env=environment, text=True)


def write_data(folder):
    rng, time = np.random.default_rng(0), np.arange(640)[:, None]
    wines = load_wine(as_frame=True).frame
    for part, takes, rows in (("train", 3, wines[::2]), ("test", 1, wines[1::2])):
        rows.to_csv(folder / f"{part}.csv", index=False)
        for name, pitch in (("walking", 0.2), ("running", 0.5)):
            (folder / part / name).mkdir(parents=True)
            for take in range(takes):
                swing = 900 * np.sin(pitch * time + rng.uniform(0, 7, 3))
                readings = pd.DataFrame(rng.normal(swing, 100).round(), columns=list("xyz"))
                readings.to_csv(folder / part / name / f"{take}.csv", index=False)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    write_data(folder)
    return folder


def install(folder, source, extra=""):
    pip = "python -m pip --quiet --disable-pip-version-check"
    shell(folder, f"{pip} uninstall --yes ni1000; rm -rf *.whl *.npz *.html rtl board")
    if source == "wheel":
        shell(folder, f"{pip} wheel --no-deps '{URL}'")
    place = next(folder.glob("*.whl")).as_uri() if source == "wheel" else URL
    shell(folder, f"{pip} install --no-compile 'ni1000{extra} @ {place}'")


def assert_exact_and_accurate(out):
    assert re.findall(r"^mismatches +(\d+)$", out, re.M) == ["0"], out
    assert float(re.findall(r"^RTL accuracy +([\d.]+)%$", out, re.M)[-1]) > 90, out


@pytest.mark.parametrize("source", ["git", "wheel"])
def test_from_a_table_to_an_ip_core(environment, source):
    install(environment, source)
    assert_exact_and_accurate(shell(environment, TABLE))
    assert "Pass: 0 mismatches" in (environment / "report.html").read_text("utf-8")
    assert {"ni1000.v", "ni1000.md", "ni1000.c"} <= {
        each.name for each in (environment / "rtl").iterdir()
    }


@pytest.mark.long
@pytest.mark.parametrize("source", ["git", "wheel"])
def test_from_a_recording_to_a_bitstream(environment, source):
    install(environment, source, "[fpga]")
    assert_exact_and_accurate(shell(environment, RECORDING))
    assert b"LFE5U-25F" in (environment / "board/ni1000.bit").read_bytes()[:64]
