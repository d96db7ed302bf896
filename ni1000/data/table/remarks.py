"""Lines that are not samples: comments, a row of units, and a footer."""

import re
from collections.abc import Sequence

from ni1000.data.table.numbers import is_number
from ni1000.golden.front_end.cells import FAULT, lacks_number

Row = list[str]

# A spreadsheet's errors, such as #N/A and #DIV/0!, are cells.
COMMENT = re.compile(r"(?<![^\r\n])[ \t]*+(?:#(?!N/A|[A-Z/0]+[!?])|%|//)[^\r\n]*")
_TOTAL = re.compile(r"(grand )?totals?|sum|mean|average", re.IGNORECASE)
_STATISTIC = re.compile(r"avg|median|min|max|std(ev)?|count", re.IGNORECASE)
_CLOCK = (
    r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?+(?:Z| ?[-+]\d\d:?\d\d\b)?+"
)
# What a serial terminal puts before each line: "10:15:00.007 -> " or "[10:15:00] ".
_TERMINAL_STAMP = re.compile(
    rf"(?<![^\r\n])(?:\[({_CLOCK})\] *|({_CLOCK})(?: -?> *|:?[ \t]+(?=[-\d])))"
)


def are_numbers(rows: Sequence[Row], width: int) -> list[bool]:
    """Whether each column mostly holds numbers in its first cells that have any value."""
    found = []
    for n in range(width):
        cells = (row[n] for row in rows if n < len(row) and not lacks_number(row[n]))
        first = [is_number(cell) for cell, _ in zip(cells, range(20), strict=False)]
        found.append(2 * sum(first) > len(first))
    return found


def is_lone_text(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) == 1 and not is_number(filled[0]) and not lacks_number(filled[0])


def is_remark(row: Row, numeric: Sequence[bool], samples: Sequence[Row]) -> bool:
    """Whether a row has words where the ``samples`` have numbers, and is not one with a stray word.

    A sample with a stray word is of full length and has a number, or has a label that recurs.
    """
    cells = list(zip(row, numeric, strict=False))
    if any(map(FAULT.fullmatch, row)):
        return False
    if len(numeric) == 1:
        return numeric[0] and is_lone_text(row) and " " in row[0]
    if any(_recurs(row, n, samples) for n, (_, counts) in enumerate(cells) if not counts):
        return False
    if len(row) < len(numeric) and is_lone_text(row):
        return True
    values = [cell for cell, counts in cells if counts and not lacks_number(cell)]
    numbers = sum(map(is_number, values))
    return numbers < len(values) and (not numbers or len(row) < len(numeric))


def is_summary(row: Row, numeric: Sequence[bool], samples: Sequence[Row], text: str) -> bool:
    """Whether a row is a spreadsheet's totals or means, and not a sample with such a label."""
    for n, (cell, counts) in enumerate(zip(row, numeric, strict=False)):
        word = cell.rstrip(": ")
        if counts and (_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word)):
            return True
        if _TOTAL.fullmatch(word) and text.count(cell) == 1:
            return 4 * len({tuple(each[n : n + 1]) for each in samples}) < len(samples)
    return False


def split_stamps(text: str, delimiter: str) -> str:
    """Give a serial terminal's time stamps a column of their own."""
    return _TERMINAL_STAMP.sub(lambda found: (found[1] or found[2]) + delimiter, text)


def without_stamps(start: str) -> str | None:
    """The first lines without a serial terminal's time stamps, or None if most have none."""
    bare, count = _TERMINAL_STAMP.subn("", start)
    return bare if 2 * count > len(re.findall(r"[^\r\n]+", start)) else None


def _recurs(row: Row, place: int, samples: Sequence[Row]) -> bool:
    others = (each for each in samples if each[: len(row)] != row or len(each) == 2)
    return bool(row[place]) and any(each[place : place + 1] == [row[place]] for each in others)
