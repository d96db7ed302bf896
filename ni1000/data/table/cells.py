"""A table's cells, all as text, so that a bad one can be named."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ni1000.data.table.head import Head
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers

BLOCK_CELLS = 1 << 20

Cells = NDArray[np.object_]


def blocks(head: Head, columns: list[int] | None = None) -> Iterator[tuple[Integers, Cells]]:
    """Every row of the body, with its number as a spreadsheet shows it.

    The cells are those of ``columns``, which are in order, or else all and at least one more.
    """
    # pandas takes the width from the first row, and cuts a longer row short at a chunk's start.
    # So prepend a dummy row with one spare column, in which any extra cell shows up.
    width = head.span + 1
    widest = head.delimiter.join("-" * width) + "\n"
    try:
        for frame in pd.read_csv(
            io.BytesIO((widest + head.body).encode()),
            **head.dialect,
            header=None,
            names=range(width) if columns else None,
            usecols=columns,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            low_memory=False,
            chunksize=max(BLOCK_CELLS // width, 2),
        ):
            frame = frame.drop(0, errors="ignore")
            yield frame.index.to_numpy() + head.start, frame.to_numpy()
    except pd.errors.ParserError as error:
        _refuse(str(error), head)


def is_filled(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray(np.frompyfunc(str.strip, 1, 1)(cells) != "")


def check_unused(cells: Cells, rows: Integers, unused: list[int]) -> None:
    for row, place in np.argwhere(is_filled(cells[:, unused]))[:1]:
        raise InputError(
            f"row {rows[row]} has {cells[row, unused[place]][:40]!r} in column "
            f"{unused[place] + 1}, where the other rows have nothing"
        )


def check_quotes(cells: Cells, rows: Integers, head: Head) -> None:
    """Two stray quotation marks make one cell of all that lies between them."""
    for row, cell in zip(rows.repeat(cells.shape[1]), cells.ravel().tolist(), strict=True):
        if cell.count(head.delimiter) >= head.width - 1 and re.search("[\r\n].*[0-9]", cell):
            raise InputError(f"row {row} runs on into the next: look for a stray quotation mark")


def check_lengths(head: Head, rows: Integers) -> None:
    """Refuse any of these rows that is short. pandas pads its end, but any cell may be lost."""
    doubtful = set(rows.tolist())
    lines = io.TextIOWrapper(io.BytesIO(head.body.encode()), "utf-8", newline="")
    reader = csv.reader(lines, **head.dialect)  # a StringIO would take four bytes a letter
    try:
        for number, row in enumerate(reader, head.start + 1):
            if (
                number in doubtful
                and (cells := len(row) - (head.delimiter == " " and not row[-1])) < head.width
            ):
                raise InputError(f"row {number} has {cells} cells, but others have {head.width}")
    except csv.Error as error:
        _refuse(str(error), head)


def _refuse(message: str, head: Head) -> NoReturn:
    """Raise pandas's error in our words, with the row numbered as a spreadsheet would."""
    if found := re.search(r"in line (\d+), saw (\d+)", message):
        row = int(found[1]) - 1 + head.start
        raise InputError(f"row {row} has {found[2]} cells, but the others have {head.width}")
    if found := re.search(r"inside string starting at row (\d+)", message):
        raise InputError(f"a quotation mark in row {int(found[1]) + head.start} is never closed")
    raise InputError(f"it cannot be read as a table: {message}")
