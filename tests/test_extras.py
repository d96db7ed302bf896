"""What needs an optional package says how to install it, and nothing else needs one."""

import subprocess
import sys
import tomllib

import numpy as np
import pytest

from tests.conftest import ROOT

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


def without(packages, code, folder):
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages!r}))\n"
    return subprocess.run(
        [sys.executable, "-c", hide + code], capture_output=True, text=True, cwd=folder
    )


def train(*options):
    arguments = ["train", "data.npz", "-o", "m.npz", "--kind", "knn", *options]
    return f"from ni1000.cli.main import main; sys.exit(main({arguments!r}))"


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_teacher_says_what_to_install(package, tmp_path):
    found = without([package], train("--teacher", "net.onnx"), tmp_path)
    assert (found.returncode, found.stderr.count("\n")) == (3, 1)
    assert "pip install '.[onnx]'" in found.stderr
    assert any(each.startswith(f"{package}>") for each in EXTRAS["onnx"])


def test_the_modules_say_what_to_install(tmp_path):
    last = without(["torch"], "import ni1000.torch", tmp_path).stderr.splitlines()[-1]
    assert last.startswith("ModuleNotFoundError") and "pip install '.[torch]'" in last
    assert EXTRAS["torch"][0].startswith("torch>")


def test_training_needs_neither(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.arange(40.0).reshape(20, 2), y=np.arange(20) // 10)
    code = train().replace("sys.exit(", "print(") + "; print(*sys.modules)"
    *_, status, modules = without([], code, tmp_path).stdout.splitlines()
    assert status == "0" and not {"onnx", "onnxruntime", "torch"} & set(modules.split())
    locked = (ROOT / "requirements.lock").read_text()
    assert "onnx" not in locked and "torch" not in locked
