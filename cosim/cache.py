"""The user's cache of simulators and builds."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout
from platformdirs import user_cache_path

from ni1000.spec.errors import ToolError

log = logging.getLogger(__name__)


def cache_root() -> Path:
    return Path(os.environ.get("NI1000_CACHE") or user_cache_path("ni1000")).resolve()


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The folder ``name`` in the cache, which ``make`` fills if it is not complete.

    A folder counts only once its marker is written, so an interrupted ``make`` starts afresh. It
    is filled in place because a conda environment cannot be moved.
    """
    folder = cache_root() / name
    marker = folder / ".complete"
    if not marker.exists():
        with _locked(folder):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                make(folder)
                marker.touch()
    return folder


def _locked(folder: Path) -> AcquireReturnProxy:
    lock = FileLock(f"{folder}.lock")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        return lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another run, which is making %s", folder)
        return lock.acquire()
    except OSError as error:
        raise ToolError(
            f"cannot use the cache in {cache_root()} ({error.strerror}): "
            "set NI1000_CACHE to a folder that you can write"
        ) from error
