"""A table's rules for missing values and categories.

These are part of the model file's format: a change here needs a new format version.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ni1000.golden.front_end.cells import MISSING
from ni1000.golden.front_end.tables import Column, Text, as_text
from ni1000.golden.labels import plain_name
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.support.text import some

UNSEEN = -1  # in place of a category's index
NUMBER = -1  # in `Coding.sources`, for a feature that is its column's own value


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    """Turns a table's columns into features.

    A column of numbers is one feature. A column of categories gives one for each category, which
    is 1 in the rows that have it and 0 in the others. So a column with an empty list gives none.
    A model with no ``fill`` has no coding, and refuses a missing value.
    """

    # What a missing value becomes, in each column: a number, or the index of a category.
    fill: Floats = field(default_factory=lambda: np.zeros(0))
    # By column. The category "" is for missing values.
    categories: Mapping[int, tuple[str, ...]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.fill.size)

    def check(self, columns: int, largest: float) -> None:
        if self and (self.fill.shape != (columns,) or not np.all(np.abs(self.fill) <= largest)):
            raise InputError(f"fill must hold {columns} numbers within +-{largest:g}, or none")
        for column, names in self.categories.items():
            if not 0 <= column < len(self.fill) or len(set(names)) < len(names):
                raise InputError(f"the categories of column {column} are repeated or out of place")
            if names and self.fill[column] not in range(len(names)):
                raise InputError(f"the fill of column {column} is not one of its categories")

    @cached_property
    def sources(self) -> Integers:
        """Features x 2: each one's column, and the index of its category or else ``NUMBER``."""
        pairs = [
            (column, index)
            for column in range(len(self.fill))
            for index in (
                range(len(self.categories[column])) if column in self.categories else [NUMBER]
            )
        ]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def feature_titles(self, titles: Sequence[str]) -> list[str]:
        return [
            titles[column]
            + ("" if index == NUMBER else f" = {self.categories[column][index] or '(missing)'}")
            for column, index in self.sources.tolist()
        ]

    def read(self, columns: Sequence[Column], titles: Sequence[str]) -> Floats:
        """Samples x columns: a number, or a category's index or ``UNSEEN``, or NaN if missing."""
        values = []
        for n, column in enumerate(columns):
            if n in self.categories:
                values.append(_indices(as_text(column), self.categories[n]))
            else:
                values.append(column.numbers(n, titles[n]) if isinstance(column, Text) else column)
        return np.column_stack(values)

    def apply(self, values: Floats) -> Floats:
        """Samples x features, from what ``read`` gives."""
        filled = np.where(np.isnan(values), self.fill, values)
        if not self.categories:
            return filled
        column, index = self.sources.T
        return np.where(index == NUMBER, filled[:, column], filled[:, column] == index)

    def note_unseen(self, columns: Sequence[Column], values: Floats, titles: Sequence[str]) -> None:
        for n in self.categories:
            if (rows := np.flatnonzero(values[:, n] == UNSEEN)).size:
                text = as_text(columns[n])
                names = [text.cells[place] for place in np.unique(text.places[rows])]
                note(
                    f"in {len(rows):,} of {len(values):,} samples, {titles[n]} is not one of the "
                    f"model's categories, so counts as none of them: {some(names)}"
                )


def note_missing(values: Floats, titles: Sequence[str]) -> None:
    counts = np.isnan(values).sum(axis=0)
    if total := int(counts.sum()):
        most = Counter({n: int(count) for n, count in enumerate(counts) if count}).most_common()
        where = ", ".join(f"{count:,} in {titles[n]}" for n, count in most[:5])
        filled = "value is" if total == 1 else "values are"
        note(f"{total:,} missing {filled} filled: {where}{', ...' * (len(most) > 5)}")


def category_name(cell: str) -> str:
    return "" if cell in MISSING else plain_name(cell)


def _indices(text: Text, names: Sequence[str]) -> Floats:
    if not names:
        return np.zeros(len(text.places))
    index = {name: float(n) for n, name in enumerate(names)} | {"": np.nan}
    return np.array([index.get(category_name(cell), UNSEEN) for cell in text.cells])[text.places]
