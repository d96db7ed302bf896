"""Independent runs, spread over cores or a cluster, and kept on disk so that a study resumes."""

import hashlib
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ni1000.cosim.errors import ToolError
from ni1000.golden.files import read_npz, write_atomically

Arrays = Mapping[str, NDArray[Any]]
Name = TypeVar("Name", bound=Hashable)

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@dataclass(frozen=True)
class Run:
    """A call whose result follows from the ``repr`` of its arguments, seeds included."""

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Store:
    """Finished runs. Those of another ``version`` of the code are ignored."""

    folder: Path
    version: str

    def complete(self, runs: Mapping[Name, Run], title: str) -> dict[Name, Arrays]:
        """Every run's result. Each is saved here as it arrives, so workers need no shared disk."""
        paths = {name: self._path(run) for name, run in runs.items()}
        found = {path: _kept(path) for path in paths.values()}
        missing = {paths[name]: run for name, run in runs.items() if found[paths[name]] is None}
        calls = (
            joblib.delayed(_perform)(path, run.function, *run.arguments)
            for path, run in missing.items()
        )
        seconds = 0.1 if sys.stderr.isatty() else 30  # a log file keeps every update
        done = len(found) - len(missing)
        with tqdm(desc=title, total=len(found), initial=done, mininterval=seconds) as bar:
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
            for path, arrays in parallel(calls):
                with write_atomically(path) as file:
                    np.savez(file, allow_pickle=False, **arrays)
                bar.update()
        return {name: found[path] or read_npz(path) for name, path in paths.items()}

    def _path(self, run: Run) -> Path:
        call = repr((self.version, run.function.__module__, run.function.__name__, run.arguments))
        return self.folder / f"{hashlib.sha256(call.encode()).hexdigest()[:24]}.npz"


def version_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


@contextmanager
def workers(jobs: int | None, cluster: str | None) -> Iterator[None]:
    """Within this, runs go to ``jobs`` processes, or to the workers of a Dask scheduler."""
    if cluster is None:
        with joblib.parallel_config("loky", n_jobs=min(jobs or sys.maxsize, joblib.cpu_count())):
            yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ToolError("--cluster needs Dask: install ni1000's extra, 'cluster'") from error
    try:
        client = Client(cluster, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise ToolError(f"no Dask scheduler answers at {cluster}: {error}") from error
    except ValueError as error:
        raise ValueError(f"{cluster!r} is not an address like tcp://HOST:8786: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise ToolError(f"the Dask scheduler at {cluster} has no workers") from error
        with joblib.parallel_config("dask", n_jobs=-1):
            yield


def _kept(path: Path) -> Arrays | None:
    try:
        return read_npz(path)
    except (FileNotFoundError, ValueError):
        return None


def _perform(path: Path, function: Callable[..., Arrays], *arguments: Any) -> tuple[Path, Arrays]:
    # The order of a threaded sum, and so its rounding, depends on the number of threads.
    with threadpool_limits(1):
        return path, function(*arguments)
