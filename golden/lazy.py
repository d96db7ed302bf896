"""Stands in for an array that is too large to hold, such as all the windows of a long recording."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.formats import Integers


@dataclass(frozen=True, eq=False)
class Lazy:
    """Indexing chooses rows and makes none. ``np.asarray`` makes them, ``step`` at a time."""

    make: Callable[[Integers], NDArray[Any]]  # from the numbers of some rows
    rows: Integers
    row_shape: tuple[int, ...]
    step: int

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.row_shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Lazy":
        return replace(self, rows=self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        whole = None
        for start, block in zip(range(0, len(self), self.step), self.blocks(), strict=True):
            whole = np.empty(self.shape, dtype or block.dtype) if whole is None else whole
            whole[start : start + self.step] = block
        return np.zeros(self.shape, dtype or np.int8) if whole is None else whole

    def blocks(self) -> Iterator[NDArray[Any]]:
        for start in range(0, len(self), self.step):
            yield self.make(self.rows[start : start + self.step]).reshape(-1, *self.row_shape)

    def flat(self, function: Callable[[NDArray[Any]], NDArray[Any]] = np.asarray) -> "Lazy":
        """Each row as a vector, after a function that keeps its size."""
        width = math.prod(self.row_shape)
        return replace(self, make=lambda rows: function(self.make(rows)), row_shape=(width,))


Rows = NDArray[Any] | Lazy
