"""Running a function against a simulated core."""

import pickle
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ni1000.cosim.bench import job
from ni1000.cosim.bench.job import Job
from ni1000.cosim.build import Build, cocotb_runner, first_error
from ni1000.cosim.cache import cache_root
from ni1000.cosim.errors import SimulationFailed, ToolError
from ni1000.firmware.errors import CoreTimeout
from ni1000.golden.files import write_atomically
from ni1000.hdl.verilog import TOP

Result = TypeVar("Result")

POLL_SECONDS = 0.2


def simulate(
    build: Build,
    scenario: Callable[..., Result],
    *arguments: Any,
    stall: float = 0.0,
    seed: int = 0,
    waves: Path | None = None,
    on_progress: Callable[[int], object] = lambda done: None,
    frozen_seconds: float = 120,
) -> Result:
    """``scenario(link, *arguments)``, run in the simulator with a ``SimulatedLink``.

    The scenario must be importable. What it returns or raises comes out here. ``waves`` needs a
    build with waves, and is written even if the scenario fails.
    """
    with tempfile.TemporaryDirectory(prefix="ni1000-") as name:
        folder = Path(name)
        work = Job(scenario, arguments, stall, seed, frozen_seconds)
        (folder / job.REQUEST).write_bytes(pickle.dumps(work))
        with _watch(folder / job.PROGRESS, on_progress):
            _run(build, folder, waves is not None)
        if waves is not None and (folder / job.WAVES).exists():
            with (folder / job.WAVES).open("rb") as source, write_atomically(waves) as target:
                shutil.copyfileobj(source, target)
        if not (folder / job.OUTCOME).exists():
            raise _explain_silence(folder, frozen_seconds)
        outcome = pickle.loads((folder / job.OUTCOME).read_bytes())
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _run(build: Build, folder: Path, waves: bool) -> None:
    settings, arguments, plusargs = {job.FOLDER_VARIABLE: str(folder)}, [], []
    if waves and build.simulator.name == "verilator":
        arguments = ["--trace-file", job.WAVES]
    elif waves:
        plusargs, settings["SIM_CMD_SUFFIX"] = [f"+dumpfile_path={job.WAVES}"], "-vcd"
    # The exit status says little: the outcome file is the only evidence of success.
    with cocotb_runner(build.simulator, **settings) as runner, suppress(RuntimeError, SystemExit):
        runner.test(
            test_module="ni1000.cosim.bench.entry",
            hdl_toplevel=TOP,
            hdl_toplevel_lang="verilog",
            build_dir=build.folder,
            test_dir=folder,
            test_args=arguments,
            plusargs=plusargs,
            waves=waves,
            log_file=folder / job.LOG,
        )


def _explain_silence(folder: Path, frozen_seconds: float) -> Exception:
    frozen = folder / job.FROZEN
    if frozen.exists() and frozen.stat().st_size:
        return CoreTimeout(
            f"time-out: simulated time stood still for {frozen_seconds:g} s, "
            "as it does in a combinational loop"
        )
    kept = cache_root() / "logs" / f"{folder.name}.log"
    kept.parent.mkdir(parents=True, exist_ok=True)
    (folder / job.LOG).touch()
    shutil.copyfile(folder / job.LOG, kept)
    reason = f"{first_error(kept)} (see {kept})"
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
