"""Running a target's cases. A case depends only on its target, its seed and its number."""

import logging
import signal
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np

from ni1000.golden import DataWarning

# Each is a module here. Its `case(rng, folder)` makes one input, checks it, and names the outcome.
TARGETS = ("layer_lists", "model_files", "core_files", "board_files", "c_images", "c_models")
MOST_SECONDS = 10  # of the processor, for one case


class TooSlow(BaseException):
    """Not an `Exception`, which a reader of damaged files would turn into a refusal."""


class CannotRun(Exception):
    """The machine lacks something that a target needs."""


class CaseFailed(AssertionError):
    """Its cause is the failure."""


def run_case(target: str, seed: int, number: int) -> str:
    case = import_module(f"tests.fuzz.{target}").case
    rng = np.random.default_rng([seed, number, *target.encode()])
    try:
        with tempfile.TemporaryDirectory() as folder, _strictly():
            return case(rng, Path(folder))
    except CannotRun:
        raise
    except (Exception, TooSlow) as error:
        replay = f'make fuzz ARGS="{target} --seed {seed} --first {number} --cases 1"'
        raise CaseFailed(f"to replay this case: {replay}") from error


@contextmanager
def showing(what: object) -> Iterator[None]:
    """Add the input to any failure in the block."""
    try:
        yield
    except BaseException as error:
        error.add_note(f"with {ascii(what)[:1500]}")
        raise


@contextmanager
def _strictly() -> Iterator[None]:
    """Limit the time, and fail on any warning but our own, such as NumPy's of an overflow."""

    def stop(*_: object) -> None:
        raise TooSlow(f"it took over {MOST_SECONDS} s")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DataWarning)
            yield
    finally:
        logging.disable(logging.NOTSET)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
