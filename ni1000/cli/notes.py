"""Printing notes and progress on standard error."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ni1000.golden.notes import DataWarning
from ni1000.spec.errors import InputError
from ni1000.support.text import one_line

_DATA = logging.getLogger("ni1000.data")


class _Handler(logging.StreamHandler):
    """Prints each note on the data once, and not until the work starts or ends.

    So a command that refuses its input prints only the error.
    """

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[str] = []
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith(_DATA.name):
            self.print_notes()
            super().emit(record)
        elif (text := one_line(record.getMessage())) not in self._seen:
            self._seen.add(text)
            self.waiting.append(text)

    def print_notes(self) -> None:
        while self.waiting:
            super().emit(logging.makeLogRecord({"msg": self.waiting.pop(0)}))


@contextmanager
def printing_notes() -> Iterator[None]:
    """Print the package's log, and each ``DataWarning`` as a note."""
    log, handler, show = logging.getLogger("ni1000"), _Handler(), warnings.showwarning

    def show_note(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if category is DataWarning:
            _DATA.warning("Note: %s", message)
        else:
            show(message, category, *rest, **more)

    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show_note
            yield
    except InputError:
        handler.waiting.clear()
        raise
    finally:
        handler.print_notes()
        log.removeHandler(handler)
