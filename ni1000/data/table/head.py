"""Where a table's samples begin and end, and what its first rows show: the delimiter and header."""

import logging
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ni1000.data.reading import Reading
from ni1000.data.table import remarks
from ni1000.data.table.comments import without_comments
from ni1000.data.table.header import has_row_names, is_header
from ni1000.data.table.numbers import is_number
from ni1000.data.table.records import (
    HEAD_LETTERS,
    cells_of,
    choose_delimiter,
    first_records,
    trimmed,
    usual_width,
)
from ni1000.data.table.remarks import Row
from ni1000.data.table.text import Page
from ni1000.golden.front_end.cells import FAULT, lacks_number
from ni1000.spec.errors import InputError
from ni1000.support.text import some

log = logging.getLogger(__name__)

MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
UNIT_ROWS = 2
FOOTER_ROWS = 30
_ROW_END = re.compile(r";(?![^\r\n])")


@dataclass(frozen=True)
class Head:
    body: str  # the text of the samples' rows
    dialect: dict[str, Any]
    width: int
    span: int  # the width with any empty cells past it
    above: list[Row]  # the titles, header and units, which recur where files were joined
    header: Row | None
    start: int  # the number of rows above the data, blank ones included
    rows: list[Row]  # the first data rows; like the header, each is `width` long

    @property
    def delimiter(self) -> str:
        return self.dialect["delimiter"]

    def title(self, place: int) -> str:
        name = self.header[place] if self.header else ""
        return f"column {place + 1}" + (f" ({name[:40]!r})" if name else "")


def read_head(page: Page, reading: Reading) -> Head:
    page, delimiter = _prepared(page, reading)
    text, (records, offsets) = page.text, first_records(page, delimiter)
    filled, width = [number for number, row in enumerate(records) if row], usual_width(records)
    if not records and text:
        raise InputError(f"its first row is too long: the limit is {MAX_COLUMNS:,} columns")
    if not filled:
        raise InputError("it is empty")
    lines = [text[begin:end] for begin, end in pairwise(offsets)]
    # `first` is the header's row, or with no header the first sample's. Titles come `before` it.
    first = next((n for n in filled if not _is_title(records[n], width)), filled[-1])
    before = [n for n in filled if n < first]
    rows = [records[n] for n in filled if n >= first]
    has_header = reading.header if page.header is None else page.header
    if (
        before
        and has_header is not False
        and has_row_names(records[before[-1]], rows, lines[first])
    ):
        first, has_header = before.pop(), True
        rows.insert(0, ["", *records[first]])
    if has_header is None:
        has_header = is_header(rows, first + 1, reading)
    # With no header, a short row is a sample if its last cells are there, but empty.
    while before and not has_header and not remarks.is_lone_text(records[before[-1]]):
        if len(cells_of(lines[before[-1]], page, delimiter)) < width:
            break
        rows.insert(0, records[first := before.pop()])
    if not has_header or any(map(is_number, rows[0])):
        for number in before:
            _check_title(records[number], number + 1, width)
    if before:
        log.warning("Note: skipping the title %s", some([" ".join(records[n]) for n in before]))
    header = _uncommented(rows.pop(0), delimiter) if has_header else None
    width = max(width, len(header or ()))
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    start, numeric = first + has_header, remarks.are_numbers(rows, width)
    for _ in range(UNIT_ROWS * has_header):
        if rows and _is_units(rows[0], numeric, rows[1:]):
            log.warning("Note: skipping the row of units, %s", some(rows.pop(0)))
            start = next(n for n in filled if n >= start) + 1
    body = _without_footer(text[offsets[start] :], page, delimiter, numeric, rows)
    if not rows or not body.strip():
        raise InputError("there are no samples")
    span = min(max(width, *(line.count(delimiter) + 1 for line in lines[first:])), MAX_COLUMNS)
    if (cells := span * max(body.count("\n"), body.count("\r"))) > MAX_CELLS:
        raise InputError(f"it has {cells:,} cells, and the limit is {MAX_CELLS:,}")
    above, rows = [*filter(None, records[:start])], [_padded(row, width) for row in rows]
    header = header and _padded(header, width)
    return Head(body, page.dialect(delimiter), width, span, above, header, start, rows)


def _prepared(page: Page, reading: Reading) -> tuple[Page, str]:
    """The page without comments and with any terminal's time stamps split off; its delimiter."""
    start = remarks.COMMENT.sub("", page.text[:HEAD_LETTERS])
    start = start if len(start.split(None, 1)) > 1 else page.text[:HEAD_LETTERS]
    unstamped = None if page.delimiter else remarks.without_stamps(start)
    delimiter = page.delimiter or choose_delimiter(replace(page, text=unstamped or start))
    if unstamped and delimiter != " ":
        page = replace(page, text=remarks.split_stamps(page.text, delimiter))
    # Some logs end each row with a semicolon. An older model may have that in its classes' names.
    ends = len(_ROW_END.findall(start)) if delimiter == "," else 0
    if 2 * ends > len(start.splitlines()) and not "".join(reading.class_names).endswith(";"):
        page = replace(page, text=_ROW_END.sub("", page.text))
    return without_comments(page, delimiter, reading), delimiter


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _uncommented(header: Row, delimiter: str) -> Row:
    """NumPy's savetxt puts "# " before a header."""
    first, *rest = header
    return (
        rest
        if first in ("#", "%", "//") and delimiter == " "
        else [first.removeprefix("# "), *rest]
    )


def _is_title(row: Row, width: int) -> bool:
    return len(row) < width or (width > 2 and remarks.is_lone_text(row))


def _check_title(row: Row, number: int, width: int) -> None:
    """Refuse to skip a row as a title if it could be a sample or a header that lacks a cell."""
    if len(row) >= width:
        raise InputError(f"row {number}, column 1 is empty")
    if any(map(is_number, row)) or 2 * len(row) >= width:
        raise InputError(
            f"row {number} has {len(row)} cells, but the rows below it have {width}: "
            "complete it, or delete it if it is a title"
        )


def _is_units(row: Row, numeric: list[bool], below: list[Row]) -> bool:
    """Whether a row under the header holds units. ``numeric`` marks the columns of numbers."""
    if not below or any(map(FAULT.fullmatch, row)):
        return False
    cells = [cell for cell, counts in zip(row, numeric, strict=False) if counts]
    words = sum(not (lacks_number(cell) or is_number(cell)) for cell in cells)
    if any(map(is_number, row)):  # "1" is the unit of a pure number
        return words > 1 and all(cell == "1" for cell in row if is_number(cell))
    return words > 1 or set(row) <= {"", "-"} or remarks.is_remark(row, numeric, below)


def _without_footer(
    body: str, page: Page, delimiter: str, numeric: list[bool], rows: list[Row]
) -> str:
    tail, footer = body[-HEAD_LETTERS:], list[str]()
    lines = [*re.finditer(r"[^\r\n]+", tail[tail.rfind("\n", 0, -HEAD_LETTERS // 16) + 1 :])]
    end = len(body)
    for line in reversed(lines):
        row = trimmed(cells_of(line[0], page, delimiter))
        if not row:
            continue
        others = rows[: -len(footer) - 1] or rows
        is_footer = remarks.is_remark(row, numeric, others)
        is_footer = is_footer or remarks.is_summary(row, numeric, others, body)
        # An odd quotation mark may be the end of a cell that has several lines.
        if not is_footer or line[0].count(page.quote) % 2 or len(footer) == FOOTER_ROWS:
            break
        footer.insert(0, " ".join(filter(None, row)))
        end = len(body) - len(line.string) + line.start()
    if footer:
        log.warning("Note: skipping the footer %s", some(footer))
    return body[:end]
