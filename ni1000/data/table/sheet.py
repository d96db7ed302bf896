"""One file's samples. Its numbers are read first, and a column's text only when it is needed."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ni1000.data.reading import Reading
from ni1000.data.table import cells as cell_text
from ni1000.data.table import numbers
from ni1000.data.table.cells import Cells, blocks, is_filled
from ni1000.data.table.head import Head
from ni1000.data.table.records import trimmed
from ni1000.data.table.remarks import is_lone_text
from ni1000.golden.front_end.cells import lacks_number
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.support.text import some

log = logging.getLogger(__name__)


class Sheet:
    """The ``measured`` columns may hold numbers, and the ``empty`` ones must hold nothing."""

    rows: Integers  # each sample's row, as a spreadsheet counts them
    values: dict[int, Floats]  # of each measured column, with NaN where a cell is no number
    worded: set[int]  # the measured columns with a cell that is neither a number nor missing
    mark: str | None
    is_mark_guessed: bool = False

    def __init__(
        self,
        path: Path,
        head: Head,
        measured: Sequence[int],
        empty: Sequence[int],
        reading: Reading,
    ) -> None:
        self.path, self.head, self.mark, self.worded = path, head, reading.decimal, set()
        self._measured, self._texts = list(measured), dict[int, Cells]()
        self._remarks, self._repeats, self._blank = list[str](), 0, list[int]()
        unused, rows, values, open_ended = [*empty, *range(head.width, head.span + 1)], [], [], []
        for numbered, cells in blocks(head):
            kept = self._are_samples(numbered, cells)
            numbered, cells = numbered[kept], cells[kept]
            cell_text.check_unused(cells, numbered, unused)
            values.append(self._numbers(cells[:, self._measured], reading.columns.decimal))
            if head.dialect["quotechar"] in head.body:
                texts = sorted(set(range(head.width)) - set(measured) | self.worded)
                cell_text.check_quotes(cells[:, texts], numbered, head)
            rows.append(numbered)
            open_ended.append(numbered[cells[:, head.width - 1] == ""])
        self.rows, short = np.concatenate(rows), np.concatenate(open_ended)
        if not len(self.rows):
            raise InputError("there are no samples")
        self.values = dict(zip(measured, np.concatenate(values).T, strict=True))
        # If no row has the last column, it is only a name in the header.
        if 0 < len(short) < len(self.rows):
            cell_text.check_lengths(head, short)
        self._note_skipped(reading.labelled is False)

    def cells(self, place: int) -> Cells:
        """A column's text. Keeping every cell as text would take many times the memory."""
        if place not in self._texts:
            columns = sorted({place, *self.worded} - set(self._texts))
            numbered, cells = map(np.concatenate, zip(*blocks(self.head, columns), strict=True))
            self._texts |= zip(columns, cells[np.searchsorted(numbered, self.rows)].T, strict=True)
        return self._texts[place]

    def _are_samples(self, rows: Integers, cells: Cells) -> NDArray[np.bool_]:
        """Leave out blank rows, remarks of one cell, and what recurs from above the samples."""
        head, kept = self.head, np.ones(len(rows), bool)
        first = np.frompyfunc(lambda cell: cell.strip().lstrip("\ufeff").strip('"'), 1, 1)(
            cells[:, 0]
        )
        doubtful = pd.Series(first).isin(["", *(row[0] for row in head.above)]).to_numpy(copy=True)
        if head.width > 1:
            doubtful |= (cells[:, head.width - 1] == "") & (cells[:, 1] == "")
        few = is_filled(cells[doubtful]).sum(axis=1) < 2
        starts = pd.Series(first[doubtful]).isin([row[0] for row in head.above]).to_numpy()
        for n in np.flatnonzero(doubtful)[few | starts]:
            row = trimmed([first[n], *cells[n, 1:]])
            if not row:
                self._blank.append(rows[n])
            elif row in head.above:
                self._repeats += 1
            elif head.width > 2 and is_lone_text(row) and row[0]:
                self._remarks.append(f"row {rows[n]}: {row[0]}")
            else:
                continue
            kept[n] = False
        return kept

    def _numbers(self, cells: Cells, trained_mark: str) -> Floats:
        if not self.mark:
            self.mark, self.is_mark_guessed = numbers.choose_mark(
                cells, self.head.delimiter, trained_mark
            )
        values = numbers.to_floats(cells, self.mark or ".")
        for n in np.flatnonzero(np.isnan(values).any(axis=0)):
            others = pd.unique(cells[np.isnan(values[:, n]), n])
            if not all(lacks_number(cell.strip()) for cell in others):
                self.worded.add(self._measured[n])
        return values

    def _note_skipped(self, answers_each_row: bool) -> None:
        if self._repeats:
            log.warning("Note: skipping %d rows that repeat the header", self._repeats)
        if self._remarks:
            log.warning("Note: skipping the remarks %s", some(self._remarks))
        inner = [str(row) for row in self._blank if row < self.rows.max(initial=0)]
        if answers_each_row and inner:
            rows = (
                f"row {inner[0]} is"
                if len(inner) == 1
                else f"rows {', '.join(inner[:10])}{', ...' * (len(inner) > 10)} are"
            )
            log.warning(
                "Note: in %s, %s empty, with no answer, so later answers move up", self.path, rows
            )
