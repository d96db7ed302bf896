"""Showing that training is under way."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Called after each round of work, with a short status to show.
Progress = Callable[[str], None]


@contextmanager
def progress_bar(shown: bool, task: str = "Training", delay: float = 0) -> Iterator[Progress]:
    """It shows nothing for the first ``delay`` seconds."""
    seconds = 0.1 if sys.stderr.isatty() else 5  # a log file keeps every update
    with tqdm(
        desc=task, unit=" rounds", mininterval=seconds, delay=delay, disable=not shown
    ) as bar:

        def step(status: str) -> None:
            bar.set_postfix_str(status, refresh=False)
            bar.update()

        yield step
