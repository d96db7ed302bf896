"""Running a function against a simulated core."""

import logging
import os
import pickle
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from cocotb_tools.config import libs_dir
from cocotb_tools.runner import get_runner
from filelock import FileLock

from ni1000.cosim.bench import job
from ni1000.cosim.bench.harness import HARNESS
from ni1000.cosim.bench.job import Job
from ni1000.cosim.build import Build
from ni1000.cosim.cache import cache_root
from ni1000.cosim.errors import UNKNOWN_OUTPUT, SimulationFailed, first_error
from ni1000.firmware.errors import CoreTimeout
from ni1000.spec.errors import ToolError
from ni1000.support.files import write_atomically, writing_in

Result = TypeVar("Result")

POLL_SECONDS = 0.2
# Environment variables from the user's own cocotb or pytest run, which must not affect this one.
FOREIGN_SETTINGS = re.compile(r"COCOTB_.*|SIM_CMD_.*|WAVES|GUI|PYTEST_CURRENT_TEST")


def simulate(
    build: Build,
    scenario: Callable[..., Result],
    *arguments: Any,
    stall: float = 0.0,
    seed: int = 0,
    waves: Path | None = None,
    coverage: Path | None = None,
    on_progress: Callable[[int], object] = lambda done: None,
    frozen_seconds: float = 120,
) -> Result:
    """Run ``scenario(link, *arguments)`` in the simulator, with a ``SimulatedLink``.

    The scenario must be importable. Its result is returned here, and its exception is raised here.
    ``waves`` and ``coverage`` each need a build made with that option, and are written even if the
    scenario fails.
    """
    with tempfile.TemporaryDirectory(prefix="ni1000-") as name:
        folder = Path(name)
        work = Job(scenario, arguments, stall, seed, frozen_seconds)
        with writing_in(folder), FileLock(folder / job.LOCK):
            (folder / job.REQUEST).write_bytes(pickle.dumps(work))
            with _watch(folder / job.PROGRESS, on_progress):
                _run(build, folder, waves is not None)
        for made, wanted in ((folder / job.WAVES, waves), (folder / job.COVERAGE, coverage)):
            if wanted is not None and made.exists():
                with made.open("rb") as source, write_atomically(wanted) as target:
                    shutil.copyfileobj(source, target)
        if not (folder / job.OUTCOME).exists():
            raise _explain_silence(folder, frozen_seconds)
        outcome = pickle.loads((folder / job.OUTCOME).read_bytes())
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _run(build: Build, folder: Path, waves: bool) -> None:
    # A build is not tied to one installation of cocotb, so it is told where the libraries are.
    libraries = filter(None, (str(libs_dir), os.environ.get("LD_LIBRARY_PATH")))
    settings = {
        job.FOLDER_VARIABLE: str(folder),
        "PATH": build.simulator.search_path,
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
        # By default cocotb parses every module that is imported, NumPy's too, to rewrite asserts.
        "COCOTB_REWRITE_ASSERTION_FILES": "test_*.py",
    }
    arguments = []
    if waves and build.simulator.name == "verilator":
        arguments = ["--trace-file", job.WAVES]
    elif waves:
        settings["SIM_CMD_SUFFIX"] = "-vcd"
    # The simulator's exit status is unreliable, so only the outcome file counts as success.
    with _environment(settings), suppress(RuntimeError, SystemExit):
        runner = get_runner(build.simulator.name)
        runner.log.setLevel(logging.ERROR)
        try:
            runner.test(
                test_module="ni1000.cosim.bench.entry",
                hdl_toplevel=HARNESS,
                hdl_toplevel_lang="verilog",
                build_dir=build.folder,
                test_dir=folder,
                test_args=arguments,
                waves=waves,
                log_file=folder / job.LOG,
            )
        except (OSError, ValueError) as error:  # such as a Python with no shared libpython
            raise ToolError(f"cocotb cannot start the simulator: {error}") from error


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Change ``os.environ`` temporarily, as cocotb's runner prefers it to its arguments."""
    before = dict(os.environ)
    for name in filter(FOREIGN_SETTINGS.fullmatch, before):
        del os.environ[name]
    os.environ.update(settings)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _explain_silence(folder: Path, frozen_seconds: float) -> Exception:
    frozen = folder / job.FROZEN
    if frozen.exists() and frozen.stat().st_size:
        return CoreTimeout(
            f"time-out: simulated time stood still for {frozen_seconds:g} s, "
            "as it does in a combinational loop"
        )
    kept = cache_root() / "logs" / f"{folder.name}.log"
    (folder / job.LOG).touch()
    with write_atomically(kept) as file:
        file.write((folder / job.LOG).read_bytes())
    reason = f"{first_error(kept)} (see {kept})"
    if re.search("Can('t|not) convert Logic", reason):  # cocotb words it both ways
        reason = f"{UNKNOWN_OUTPUT} (see {kept})"
    if frozen.exists():
        return SimulationFailed(f"the simulation ended without a result: {reason}")
    return ToolError(f"the simulator did not start: {reason}")


@contextmanager
def _watch(path: Path, on_progress: Callable[[int], object]) -> Iterator[None]:
    """Report the size of a file, to which the bench adds a byte for each unit of work."""
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(POLL_SECONDS):
            on_progress(path.stat().st_size)
        on_progress(path.stat().st_size)

    path.touch()
    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
