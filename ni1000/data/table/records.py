"""Splitting a table's first and last lines into cells, and choosing the delimiter."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from ni1000.data.table.numbers import is_number
from ni1000.data.table.remarks import Row
from ni1000.data.table.text import Page

DELIMITERS = "\t;,| "  # the earlier wins a tie
HEAD_ROWS = 1000
HEAD_LETTERS = 1 << 20
VOTING_ROWS = 50


def first_records(page: Page, delimiter: str) -> tuple[list[Row], list[int]]:
    """The first rows without trailing empty cells, and the offsets of the rows' boundaries."""
    file = io.StringIO(page.text[:HEAD_LETTERS], newline="")
    records, offsets = [], [0]
    try:
        for cells in islice(csv.reader(file, **page.dialect(delimiter)), HEAD_ROWS):
            records.append(trimmed(cells))
            offsets.append(file.tell())
    except csv.Error:  # a cell of over 128 KB: use only the rows before it
        return records, offsets
    if offsets[-1] == HEAD_LETTERS:  # the last may be cut short
        del records[-1], offsets[-1]
    return records, offsets


def cells_of(line: str, page: Page, delimiter: str) -> Row:
    """One line's cells, with any trailing empty ones."""
    try:
        return [cell.strip() for cell in next(csv.reader([line], **page.dialect(delimiter)), [])]
    except csv.Error:
        return [line]


def trimmed(cells: Row) -> Row:
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def usual_width(records: list[Row]) -> int:
    """The commonest length of the rows that have numbers, or else of all."""
    every = Counter(len(row) for row in records if row)
    lengths = Counter(len(row) for row in records if any(map(is_number, row))) or every
    return max(lengths, key=lambda length: (lengths[length], every[length], length), default=0)


def choose_delimiter(page: Page) -> str:
    """The delimiter that yields most numbers. A space is the last resort, as text has many."""
    found, regular = {}, {}
    for each in DELIMITERS:
        rows = [row for row in first_records(page, each)[0] if row][:VOTING_ROWS]
        found[each] = [count for row in rows if (count := sum(map(is_number, row)))]
        for width, count in Counter(map(len, rows)).most_common(1):
            regular[each] = width if count > 0.8 * len(rows) else 0
    most_rows = max(map(len, found.values()))
    # A number in a title must not make a delimiter count, nor decide between two.
    likely = [each for each in DELIMITERS if 2 * len(found[each]) >= most_rows]
    best = max(likely, key=lambda each: (each != " ", sum(found[each])))
    if best == "," and _has_decimal_commas(page):
        return " "
    if best != " " and most_rows:
        return best
    # A table of categories alone: take the first delimiter that cuts the rows alike.
    return next((each for each in DELIMITERS if regular.get(each, 0) > 1 + bool(most_rows)), best)


def _has_decimal_commas(page: Page) -> bool:
    """Whether the lines are numbers such as 1,05 with spaces between them, and perhaps a label."""
    rows = [row for row in first_records(page, " ")[0] if row][:VOTING_ROWS]
    fractions = (
        sum(re.fullmatch(r"[-+]?\d+,\d+", cell) is not None for cell in row) for row in rows
    )
    return 2 * sum(count > 1 for count in fractions) > len(rows)
