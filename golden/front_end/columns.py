"""The columns of the table that a model was trained on, and finding them in another."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ni1000.golden.arrays import as_array, is_series
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.support.text import some


@dataclass(frozen=True, kw_only=True)
class Columns:
    names: tuple[str, ...] = ()  # of the features; empty if the table had no header
    label: str = ""  # the name of the labels' column, if it had one
    label_place: int = -1  # how many features came before the labels; -1 if they were last
    # The names of the columns that were found to be of no use, by their place among all the columns
    # that the user did not ignore. A name is empty if the table had no header.
    left_out: Mapping[int, str] = field(default_factory=dict)
    decimal: str = ""  # the table's decimal mark, if it showed one

    def places_in(self, header: Sequence[str]) -> list[int]:
        """Where each feature is in a header."""
        places = find(self.names, header)
        missing = [name for name, place in zip(self.names, places, strict=True) if place is None]
        if missing:
            raise InputError(
                f"{len(missing)} of the model's columns ({some(missing)}) cannot be found "
                f"among {some(header)}"
            )
        return [place for place in places if place is not None]


def find(names: Sequence[str], header: Sequence[str]) -> list[int | None]:
    """Each name's place in a header: an exact match, or else one that ignores case and spacing."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    wanted = set(names)
    for place, name in enumerate(header):
        exact.setdefault(name, []).append(place)
        if name not in wanted:
            loose.setdefault(_fold(name), []).append(place)
    found: list[int | None] = []
    for name in names:
        places = exact.get(name) or loose.pop(_fold(name), [])
        if len(places) > 1:
            first, second = (place + 1 for place in places[:2])
            raise InputError(f"columns {first} and {second} are both named {name!r}")
        found.append(places[0] if places else None)
    return found


def column_titles(names: Sequence[str], count: int, word: str = "feature") -> list[str]:
    """How a message refers to each of a table's columns."""
    return [repr(name[:40]) for name in names] or [f"{word} {n + 1}" for n in range(count)]


def names_of(samples: Any) -> tuple[str, ...]:
    """A data frame's column names as text, unless pandas merely numbered the columns."""
    names = _given_names(samples)
    is_text = all(isinstance(name, str) for name in names)
    counts_up = _are_integers(names) and np.all(np.diff(names) == 1)
    texts = tuple(map(str, names))
    return () if counts_up or (len(set(texts)) < len(texts) and not is_text) else texts


def in_order(samples: Any, columns: Columns) -> Any:
    """A data frame's columns in the model's order, if both have names; or else ``samples``."""
    if columns.names and is_series(samples):
        samples = _as_frame(samples, columns.names)
    given = _given_names(samples)
    header = [str(name) for name in given]
    if not columns.names:
        if _are_integers(given) and given != sorted(given) == [*range(len(given))]:
            note("the frame's columns are numbered out of order, and are taken by their position")
        return samples
    if not header or (_are_integers(given) and None in find(columns.names, header)):
        return samples
    cells = samples.iloc if hasattr(samples, "iloc") else as_array("samples", samples)
    return cells[:, columns.places_in(header)]


def _given_names(samples: Any) -> list[Any]:
    return list(getattr(samples, "columns", ()))


def _are_integers(names: Sequence[Any]) -> bool:
    return all(isinstance(name, int | np.integer) for name in names)


def _as_frame(series: Any, names: Sequence[str]) -> Any:
    """A Series as one row if its index has the names, or as a model's only column."""
    row = series.to_frame().T
    if (header := names_of(row)) and any(place is not None for place in find(names, header)):
        return row
    return series.to_frame() if len(names) == 1 else series


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
