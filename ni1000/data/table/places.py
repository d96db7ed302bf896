"""The columns of a file that the user's options name, and those that are plainly no data."""

import logging
import re
from dataclasses import dataclass

from ni1000.data.reading import Reading
from ni1000.data.table.head import Head
from ni1000.golden.front_end.columns import find
from ni1000.spec.errors import InputError
from ni1000.support.text import some

log = logging.getLogger(__name__)

ROW_NUMBERS = re.compile(r"|Unnamed: 0(\.[0-9]+)?")  # pandas's and R's names for an index column


@dataclass(frozen=True)
class Places:
    free: list[int]  # the columns that are neither empty nor ignored nor row numbers
    label: int | None  # from --label; it is one of `free`
    empty: list[int]  # columns that seem to hold nothing, not even a name


def find_places(head: Head, reading: Reading) -> Places:
    header = head.header or [""] * head.width
    empty = [n for n in range(head.width) if not any(row[n] for row in [header, *head.rows])]
    by_name = head.header and reading.columns.names  # then every other column is left out anyway
    ignored = [name for name in reading.ignore if not by_name or find([name], header) != [None]]
    skipped = {*empty, *(place_of(name, head, "--ignore") for name in ignored)}
    label = None if reading.label is None else place_of(reading.label, head, "--label")
    free = [n for n in range(head.width) if n not in skipped or n == label]
    kept = {label, *(place_of(name, head, "--keep") for name in reading.keep if not by_name)}
    while head.header and len(free) > 1 and ROW_NUMBERS.fullmatch(header[free[0]]):
        if free[0] in kept:
            break
        place = free.pop(0)
        if not by_name:
            log.warning(
                "Note: column %d has no name, so is taken for row numbers or names", place + 1
            )
    return Places(free, label, empty)


def place_of(column: str, head: Head, option: str) -> int:
    """A column by its name, or else by its position."""
    (place,) = find([column.strip()], head.header or [])
    if place is not None:
        return place
    if not re.fullmatch(r"\s*-?[0-9]{1,9}\s*", column):
        names = f"the columns are {some(head.header)}" if head.header else "there is no header"
        raise InputError(f"{option} is {column!r}, but {names}")
    if not 0 < abs(int(column)) <= head.width:
        raise InputError(
            f"{option} is {column}, but the columns count from 1 to {head.width}, or back from -1"
        )
    return int(column) - 1 if int(column) > 0 else head.width + int(column)
