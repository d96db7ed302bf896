"""Naming standard output in the error of a failed write, as Python gives it no file name."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

NAME = "standard output"


@contextmanager
def named_standard_output() -> Iterator[None]:
    """Within this, a write to ``sys.stdout`` that fails has ``NAME`` for its file name."""
    if sys.stdout is None:  # it was closed when Python started
        raise OSError(errno.EBADF, os.strerror(errno.EBADF), NAME)
    with redirect_stdout(_Named(sys.stdout)) as output:
        try:
            yield
        finally:
            output.flush()


class _Named:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        return self._call(self._stream.write, text)

    def flush(self) -> None:
        self._call(self._stream.flush)

    def _call(self, method: Callable[..., Any], *arguments: str) -> Any:
        try:
            return method(*arguments)
        except OSError as error:
            # Python flushes again as it exits, and would report the same failure with a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            error.filename = NAME
            raise
