"""Ending a simulator whose runner was killed, and so can neither stop it nor clean up."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ni1000.cosim.bench import job

POLL_SECONDS = 0.5


@contextmanager
def ending_with_the_runner(folder: Path) -> Iterator[None]:
    """Once the runner's lock is free, remove the job's folder and end this process.

    A thread watches, so this also works while simulated time stands still.
    """
    done = threading.Event()

    def check() -> None:
        with suppress(Timeout), FileLock(folder / job.LOCK, timeout=0):
            for _ in range(2):  # the bench may make a file during the first pass
                shutil.rmtree(folder, ignore_errors=True)
            os._exit(1)

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            check()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        check()
