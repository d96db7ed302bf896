"""The memory and the time that one run of a teacher may take.

A small graph can compute its tensors' sizes and its loops' lengths, so no look at the file would
bound them. ONNX Runtime is held to both limits as it runs.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnxruntime

from ni1000.spec.errors import InputError

MOST_BYTES = 1 << 30  # of the tensors that a run holds at once, beside the weights
MOST_SECONDS = 10
LOOK_SECONDS = 0.1
EXACT_GROWTH = 1  # of an arena, which would otherwise double


class TooLarge(InputError):
    """A run went past ``MOST_BYTES``."""


class TooSlow(InputError):
    """A run went past ``MOST_SECONDS``."""


def limited_session(contents: bytes, options: Any) -> Any:
    _register_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(
        contents,
        options,
        ["CPUExecutionProvider"],
        enable_fallback=False,
        disabled_optimizers=["ConstantFolding"],  # it runs nodes outside both limits
    )


class Watch:
    """Stops a run that takes too long. One serves many runs, as a thread is slow to start."""

    def __init__(self) -> None:
        self._options, self._began = onnxruntime.RunOptions(), _clocks()

    def run(self, session: Any, names: list[str] | None, inputs: dict[str, Any]) -> list[Any]:
        self._began = _clocks()
        self._options.terminate = False
        try:
            return session.run(names, inputs, self._options)
        except Exception as error:  # its errors have no common base
            batch = "a batch of " + " x ".join(map(str, next(iter(inputs.values())).shape))
            if self._options.terminate:
                raise TooSlow(f"{batch} runs past the limit of {MOST_SECONDS} seconds") from error
            if "is smaller than requested bytes of" in (text := str(error)):
                raise TooLarge(
                    f"{batch} makes a tensor of {int(text.split()[-1]):,} bytes, which takes its "
                    f"tensors past the limit of {MOST_BYTES:,}"
                ) from error
            raise

    def look(self) -> None:
        """Stop the run if both the wall clock and the processor's are past the limit.

        A busy machine would advance only the first, and many threads only the second.
        """
        spent = min(now - then for now, then in zip(_clocks(), self._began, strict=True))
        if spent > MOST_SECONDS:
            self._options.terminate = True


@contextmanager
def watching() -> Iterator[Watch]:
    watch, done = Watch(), threading.Event()

    def keep_looking() -> None:
        while not done.wait(LOOK_SECONDS):
            watch.look()

    (thread := threading.Thread(target=keep_looking, daemon=True)).start()
    try:
        yield watch
    finally:
        done.set()
        thread.join()


def _clocks() -> tuple[float, float]:
    return time.monotonic(), time.process_time()


def _register_arena() -> None:
    """Only a shared arena takes a limit. A session keeps the one that it was made with."""
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    arena = onnxruntime.OrtArenaCfg({"max_mem": MOST_BYTES, "arena_extend_strategy": EXACT_GROWTH})
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *kinds), arena)
