"""The released versions of ni1000, taken from git and run in a process of their own."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from ni1000.cosim.cache import cached
from tests.conftest import ROOT

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Release:
    commit: str
    fixtures: str  # the folder with the model files of its format version


RELEASES = {
    "0.1.0": Release("6e965b76eb3c1d5cdcff45fb8308af2650fb701d", "version-1"),
}

# An editable install would supply any module that the tree lacks, so check where each came from.
RUN_FROM_TREE = """
import runpy, sys
from pathlib import Path

tree, sys.argv = Path(sys.argv[1]).resolve(), sys.argv[2:]
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    ours = [module for name, module in sys.modules.items() if name.split(".")[0] == "ni1000"]
    others = [each for each in ours if not Path(each.__file__).resolve().is_relative_to(tree)]
    assert ours and not others, f"not imported from {tree}: {others}"
"""


def run_from(tree, script, *arguments, status=0):
    """Run a Python script that imports ni1000 from this source tree, and from nowhere else."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", RUN_FROM_TREE, *map(str, (tree, script, *arguments))],
        env=os.environ | {"PYTHONPATH": str(tree)},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, done.stderr[-3000:]
    return done


def command_of(release, *arguments, status=0):
    """Run the release's own `ni1000`."""
    tree = source_tree(release)
    return run_from(tree, tree / "ni1000" / "__main__.py", *arguments, status=status)


def source_tree(release):
    """The release's files, in the cache. Skips the test if this copy has no history."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs the git history, and this is not a git checkout")
    is_shallow = _git("rev-parse", "--is-shallow-repository").strip() == b"true"
    if is_shallow and not _git("rev-list", "--ignore-missing", "-1", release.commit):
        pytest.skip(f"needs commit {release.commit[:7]}: run git fetch --unshallow")

    def unpack(folder):
        subprocess.run(["tar", "-x"], input=_git("archive", release.commit), cwd=folder, check=True)

    return cached(f"releases/{release.commit}", unpack)


def package(release, core, model):
    """The folder that the release's `ni1000 verilog --window` writes, from the cache if there.

    ``core`` is the parameters of the core, or None for one that just holds the ``model`` file.
    """
    source_tree(release)  # skips, before anything is kept
    key = hashlib.sha256(repr((release.commit, core, model and model.read_bytes())).encode())

    def generate(folder):
        preset = folder / "core.toml" if core else "fit"
        if core:
            preset.write_text("".join(f"{name} = {value}\n" for name, value in core.items()))
        options = ["--window", "--preset", preset, *(["--model", model] if model else [])]
        command_of(release, "verilog", *options, "-o", folder)

    return cached(f"releases/package-{key.hexdigest()[:24]}", generate)


def _git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT)
