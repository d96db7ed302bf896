"""Whether a table's first row holds the names of its columns."""

from ni1000.data.reading import Reading
from ni1000.data.table.numbers import is_number
from ni1000.data.table.remarks import Row, are_numbers
from ni1000.golden.front_end.cells import lacks_number
from ni1000.golden.front_end.columns import find
from ni1000.spec.errors import InputError


def is_header(rows: list[Row], number: int, reading: Reading) -> bool:
    """Whether the first row is a header. If unsure, ``InputError`` names it as row ``number``."""
    first, *rest = rows
    if reading.columns.names and None not in find(reading.columns.names, first):
        return True
    if reading.label and not is_number(reading.label) and reading.label in first:
        return True
    if not rest:
        return not (any(map(is_number, first)) or reading.categorical)
    numeric = are_numbers(rest, len(first))
    above_numbers = [cell for cell, counts in zip(first, numeric, strict=True) if counts and cell]
    counted = [cell for cell in above_numbers if is_number(cell)]
    if not counted and not all(map(lacks_number, above_numbers)):
        return True
    others = [row for row in rest if row != first] or rest
    cells = [[row[n] for row in others if n < len(row) and row[n]] for n in range(len(first))]
    if not counted:  # a sample's categories recur below it, and names do not
        recurring = sum(cell in below for cell, below in zip(first, cells, strict=True))
        return not above_numbers and 2 * recurring < max(numeric.count(False), 1)
    # pandas numbers the columns that have no names from 0, and people from 1.
    counts_up, counts_from_1 = (
        len(counted) > 2 + start and counted == [str(start + n) for n in range(len(counted))]
        for start in (0, 1)
    )
    texts = numeric.count(False)
    is_typical = texts > 1 and any(
        c in below for c, below, n in zip(first, cells, numeric, strict=True) if not n
    )
    for place, (cell, below) in enumerate(zip(first, cells, strict=True)):
        if lacks_number(cell) or is_number(cell) or cell in reading.class_names:
            continue
        stands_out = cell not in below and 0 < 2 * len(set(below)) <= len(below)
        if numeric[place] or (stands_out and not is_typical):
            if counts_up:
                return True
            raise InputError(
                f"row {number} may be a header, as column {place + 1} holds {cell!r}, or a sample, "
                "as it has numbers: give --header or --no-header"
            )
    if counts_up or counts_from_1:
        raise InputError(f"row {number} counts up, like a header: give --header or --no-header")
    return False


def has_row_names(header: Row, rows: list[Row], first_line: str) -> bool:
    """Whether this is R's ``write.table``, whose header has no cell above the rows' names."""
    names = [row[0] for row in rows if row != header]
    if len(header) != len(rows[0]) - 1 or not all(header) or any(map(is_number, header)):
        return False
    is_sample = any(map(is_number, rows[0])) or first_line.startswith('"')
    counts_up = names[:3] == ["1", "2", "3"]
    are_names = first_line.startswith('"') or (len(names) > 9 and not any("." in n for n in names))
    # One word above two columns is more likely a title, unless R has quoted or counted the rows.
    is_plain = counts_up or (are_names and len(header) > 1)
    return (
        is_sample and is_plain and any(map(is_number, rows[0][:1] if len(header) < 2 else rows[0]))
    )
