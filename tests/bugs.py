"""Planting a bug in the design, to see that a check can fail."""

import inspect
import textwrap
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    """A change to the source of one function of the design."""

    function: Callable
    old: str
    new: str

    @contextmanager
    def planted(self):
        source, namespace = textwrap.dedent(inspect.getsource(self.function)), {}
        assert source.count(self.old) == 1, f"{self.old} is not in {self.function.__qualname__}"
        exec(source.replace(self.old, self.new), self.function.__globals__, namespace)
        sound, self.function.__code__ = self.function.__code__, namespace.popitem()[1].__code__
        try:
            yield
        finally:
            self.function.__code__ = sound
