"""Turns a user's argument into a NumPy array, without importing pandas."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers


def as_array(name: str, values: Any) -> NDArray[Any]:
    """``np.asarray(values)``, or an ``InputError`` for what NumPy refuses, such as ragged rows.

    A list with text in it gives objects. NumPy would turn its numbers into text, and give every
    cell room for the longest. A masked value becomes a missing one.
    """
    try:
        if np.ma.is_masked(values):
            numbers = values.dtype.kind in "biuf"
            return (
                values.astype(float).filled(np.nan)
                if numbers
                else np.array(values.tolist(), object)
            )
        if isinstance(values, list | tuple) and _holds_text(values):
            return np.asarray(values, object)
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {name} cannot be made into an array: {error}") from error


def is_series(values: Any) -> bool:
    """Whether this is a pandas ``Series``."""
    return hasattr(values, "iloc") and values.ndim == 1


def factorise(values: Iterable[Hashable]) -> tuple[list[Any], Integers]:
    """The distinct values in order of appearance, and each value's place among them."""
    seen: dict[Hashable, int] = {}
    places = np.fromiter((seen.setdefault(value, len(seen)) for value in values), np.int64)
    return list(seen), places


def _holds_text(values: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list, or a row of it, has any text."""
    rows = (row if isinstance(row, list | tuple) else [row] for row in values)
    return any(issubclass(kind, str | bytes) for row in rows for kind in set(map(type, row)))
