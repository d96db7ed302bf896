"""Warnings about a user's samples. The commands print each as a note."""

import inspect
import warnings


class DataWarning(UserWarning):
    """The samples were used, but something in them was filled in, left out or looks wrong."""


def note(message: str) -> None:
    """Warn, at the user's line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("ni1000."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
