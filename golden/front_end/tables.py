"""A table that was given in Python, as columns of numbers or of text. It needs no pandas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.arrays import as_array, factorise
from ni1000.golden.front_end.cells import Holds, judge, lacks_number
from ni1000.golden.labels import name_of
from ni1000.spec.arguments import REAL_TYPES, refusal
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers

_TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Text:
    """A column as its distinct cells, and each row's place among them."""

    cells: list[str]
    places: Integers
    declared: bool = False  # the user made it categories, with pandas's type for them

    @property
    def counts(self) -> Integers:
        return np.bincount(self.places, minlength=len(self.cells))

    def holds(self) -> Holds:
        is_number = ~np.isnan([_number(cell) for cell in self.cells])
        found = judge(self.cells, self.counts, is_number)
        return Holds.CATEGORIES if self.declared else found

    def numbers(self, column: int, title: str) -> Floats:
        """NaN where a value is missing. ``InputError`` names the first other word."""
        values = np.array([_number(cell) for cell in self.cells])
        stray = np.isnan(values) & ~np.array([lacks_number(cell) for cell in self.cells], bool)
        for row in np.flatnonzero(stray[self.places])[:1]:
            where = f"the value at index [{row}, {column}] of the samples ({title})"
            raise refusal(where, self.cells[self.places[row]], "a real number")
        return values[self.places]


Column = Floats | Text


def has_text(samples: Any) -> bool:
    """Whether these are rows and columns in which some cell is neither a number nor missing."""
    if not hasattr(samples, "iloc"):
        samples = as_array("samples", samples)
        if samples.dtype.kind not in "OSU":
            return False
    elif samples.ndim == 2 and all(each.kind in "biufc" for each in samples.dtypes):
        return False
    return samples.ndim == 2 and any(isinstance(each, Text) for each in columns_of(samples))


def columns_of(samples: Any) -> list[Column]:
    """The columns of a data frame, or of anything that makes an array of two dimensions."""
    if hasattr(samples, "iloc"):
        return [_from_series(samples.iloc[:, n], n) for n in range(samples.shape[1])]
    return [_from_array(each, n) for n, each in enumerate(as_array("samples", samples).T)]


def as_text(column: Column) -> Text:
    """Numbers as the names that they have as categories, so 2.0 is "2"."""
    if isinstance(column, Text):
        return column
    values, places = np.unique(column, return_inverse=True)
    return Text([name_of(value) for value in values], places)


def is_absent(value: Any) -> bool:
    """Whether this is None, or one of pandas's missing values."""
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _from_series(series: Any, column: int) -> Column:
    if series.dtype.name == "category":
        # A category may be any object, such as the interval that pandas.cut gives.
        each = (c if isinstance(c, REAL_TYPES) else name_of(c) for c in series.cat.categories)
        names = _from_array(np.array([*each, None], object), column)
        codes = series.cat.codes.to_numpy()  # -1, for a missing value, takes the None
        if isinstance(names, Text):
            return Text(names.cells, names.places[codes], declared=True)
        return names[codes]
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf"
    return _from_array(series.to_numpy(None if is_plain else object), column)


def _from_array(values: NDArray[Any], column: int) -> Column:
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    for kind in set(map(type, values)):
        # Dates and times, whether Python's or pandas's, have an isoformat.
        if not (issubclass(kind, (str, bytes, *REAL_TYPES)) or hasattr(kind, "isoformat")):
            row = next(row for row, value in enumerate(values) if type(value) is kind)
            if not is_absent(values[row]):
                where = f"the value at index [{row}, {column}] of the samples"
                raise refusal(where, values[row], "a real number or text")
    distinct, places = factorise(None if is_absent(value) else value for value in values)
    if all(value is None or isinstance(value, REAL_TYPES) for value in distinct):
        return _to_floats(distinct)[places]
    cells, merged = factorise("" if each is None else name_of(each).strip() for each in distinct)
    return Text(cells, merged[places])


def _to_floats(values: Sequence[Any]) -> Floats:
    try:
        return np.array(values, np.float64)
    except OverflowError as error:
        raise InputError("the samples hold a number that is too large") from error


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return _TRUTHS.get(cell.lower(), np.nan)
