"""The user's cache of simulators and builds."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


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
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                marker.touch()
    return folder
