"""The committed tree, installed away from the checkout with nothing but its own dependencies."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT


@pytest.mark.accept
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_demo_runs_from_a_git_url_and_from_a_wheel(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    def demo():
        found = json.loads(run("venv/bin/ni1000", "demo", "--json"))
        return found["samples"], found["mismatches"]

    pip, url = ("venv/bin/python", "-m", "pip", "--quiet"), f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "venv")
    run(*pip, "install", "--no-compile", url)
    assert demo() == (450, 0)

    run(*pip, "uninstall", "--yes", "ni1000")
    run(*pip, "wheel", "--no-deps", url)
    run(*pip, "install", "--no-deps", next(tmp_path.glob("ni1000-*.whl")))
    assert demo() == (450, 0)
