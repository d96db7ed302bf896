"""The columns of one or more files, joined end to end."""

from collections.abc import Sequence
from functools import cache
from typing import NoReturn

import numpy as np
import pandas as pd

from ni1000.data.table import numbers
from ni1000.data.table.sheet import Sheet
from ni1000.golden.front_end.cells import Holds, judge, lacks_number
from ni1000.golden.front_end.samples import LARGEST_SAMPLE_VALUE
from ni1000.golden.front_end.tables import Text
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats


class Table:
    """``places`` says where each of the table's columns is in each sheet."""

    def __init__(
        self, sheets: Sequence[Sheet], places: Sequence[Sequence[int]], is_training: bool
    ) -> None:
        self._is_training = is_training
        self._parts = list(zip(sheets, places, strict=True))
        self._head, self._places = sheets[0].head, places[0]
        self.sizes = [len(sheet.rows) for sheet in sheets]
        self.file = np.repeat(np.arange(len(sheets)), self.sizes)  # of each row
        self.rows, self.width = sum(self.sizes), len(places[0])
        self.has_header = self._head.header is not None
        self.mark = next((sheet.mark for sheet in sheets if sheet.mark), None)
        self.text, self.holds = cache(self._text), cache(self._holds)

    def name(self, column: int) -> str:
        return self._head.header[self._places[column]] if self._head.header else ""

    def title(self, column: int) -> str:
        return self._head.title(self._places[column])

    def option(self, column: int) -> str:
        """What a user would type for this column."""
        name = self.name(column)
        return name if name.isidentifier() and len(name) < 40 else str(self._places[column] + 1)

    def values(self, column: int) -> Floats:
        """NaN where a cell is no number."""
        parts = [sheet.values[places[column]] for sheet, places in self._parts]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def has_words(self, column: int) -> bool:
        return any(places[column] in sheet.worded for sheet, places in self._parts)

    def is_empty(self, column: int) -> bool:
        if self.has_words(column) or not np.isnan(self.values(column)).all():
            return False
        return len(self.text(column).cells) == 1

    def checked_values(self, column: int, fills: bool) -> Floats:
        """The values, or ``InputError`` for the first that is a word, too large, or refused."""
        values = self.values(column)
        bad = np.abs(values) > LARGEST_SAMPLE_VALUE
        if not fills:
            bad |= np.isnan(values)
        elif self.has_words(column):
            text = self.text(column)
            bad |= np.isnan(values) & ~np.array([*map(lacks_number, text.cells)])[text.places]
        for row in np.flatnonzero(bad)[:1]:
            self.refuse(row, column, self._fault(row, column))
        return values

    def refuse(self, row: int, column: int, fault: str) -> NoReturn:
        sheet, places = self._parts[self.file[row]]
        number = sheet.rows[row - sum(self.sizes[: self.file[row]])]
        raise InputError(f"{sheet.path}: row {number}, {sheet.head.title(places[column])} {fault}")

    def fail(self, message: str) -> NoReturn:
        raise InputError(f"{self._parts[0][0].path}: {message}")

    def _text(self, column: int) -> Text:
        cells = np.concatenate([sheet.cells(places[column]) for sheet, places in self._parts])
        places, distinct = pd.factorize(cells)
        merged, stripped = pd.factorize(np.array([cell.strip() for cell in distinct], object))
        return Text(stripped.tolist(), merged[places])

    def _holds(self, column: int) -> Holds:
        if not self.has_words(column):
            is_text = np.isnan(self.values(column)).all() and not self.is_empty(column)
            return Holds.CATEGORIES if is_text else Holds.NUMBERS
        text = self.text(column)
        return judge(text.cells, text.counts, np.array([*map(numbers.is_number, text.cells)]))

    def _fault(self, row: int, column: int) -> str:
        text, mark = self.text(column), self._parts[self.file[row]][0].mark or "."
        cell = text.cells[text.places[row]]
        if lacks_number(cell):
            found = f"holds {cell!r}, not a number" if cell else "is empty"
            return (
                f"{found}, and this model has no rule for a missing value: fill it, or train again"
            )
        if numbers.PATTERNS[mark].fullmatch(cell):
            fault = f"past the limit of {LARGEST_SAMPLE_VALUE:g}"
        elif numbers.is_number(cell):
            fault = f"but the table's decimal mark is {mark!r} (see --decimal)"
        else:
            is_both = self.holds(column) is Holds.QUANTITIES
            fault = "not a number" + " but both a number and other text" * is_both
            if self._is_training:
                option = self.option(column)
                fault += (
                    f": correct it, or give --ignore {option}, or for categories --keep {option}"
                )
        return f"holds {cell[:40]!r}, {fault}"
