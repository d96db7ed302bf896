"""Numbers as people write them, with a decimal point or a decimal comma."""

import logging
import re
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats

log = logging.getLogger(__name__)

VOTING_CELLS = 20_000

_SPACES = " \u00a0\u2009\u202f'\u2019"  # thousands separators
_MINUS = "\u2212"
_TRUTHS = {"true": "1", "false": "0"}
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> re.Pattern[str]:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]}{_SPACES}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    number = f"[-+{_MINUS}]?{digits}(?:e[-+]?[0-9]+)?"
    # Without ASCII, "false" would match with a long s, which ``to_floats`` does not convert.
    return re.compile(f"{number}|true|false", re.IGNORECASE | re.ASCII)


PATTERNS = {mark: _pattern(mark) for mark in _OTHER}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in PATTERNS.values())


def choose_mark(
    cells: NDArray[np.object_], delimiter: str, trained: str
) -> tuple[str | None, bool]:
    """The cells' decimal mark if they have one, and whether that is only the likelier of the two.

    ``trained`` is that of the model's training data, if known. ``InputError`` if either would do.
    """
    marked = (cell.strip() for cell in pd.unique(cells.ravel()) if "." in cell or "," in cell)
    votes, doubtful = dict.fromkeys(PATTERNS, 0), dict[str, str]()
    for cell in islice(marked, VOTING_CELLS):
        marks = [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks:
            doubtful |= {mark: cell for mark in marks if mark in cell}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__), False
    usual = "," if delimiter == ";" else "."
    if doubtful and trained and trained != usual:
        # A comma or a semicolon between the cells says more about this file than training does.
        mark, cell = usual if delimiter in ",;" else trained, next(iter(doubtful.values()))
        if mark == trained or _OTHER[usual] not in doubtful:
            log.warning("Note: %r is read with the decimal mark %r (see --decimal)", cell, mark)
            return mark, True
    if cell := doubtful.get(_OTHER[usual], ""):
        raise InputError(
            f"{cell!r} may hold a decimal mark or a thousands separator: "
            "give --decimal point or --decimal comma"
        )
    return usual if doubtful else None, bool(doubtful)


def to_floats(cells: NDArray[np.object_], mark: str) -> Floats:
    """NaN where a cell is not a number."""
    values = np.empty(cells.shape)
    others = list(range(cells.shape[1]))
    if mark == "." and _convert_plainly(cells, values):
        return values
    if mark == ".":
        others = [n for n in others if not _convert_plainly(cells[:, n], values[:, n])]
    if others:
        values[:, others] = _convert(cells[:, others], mark)
    return values


def _convert_plainly(cells: NDArray[np.object_], values: Floats) -> bool:
    """Fill in ``values`` and return true, if Python itself reads every cell."""
    try:
        values[:] = cells
    except ValueError:
        return False
    # Python reads 1_2 as 12, and it is more likely a name.
    return "_" not in "".join(cells[:100].ravel())


def _convert(cells: NDArray[np.object_], mark: str) -> Floats:
    places, distinct = pd.factorize(cells.ravel())
    text = pd.Series(distinct, dtype=object).str.strip().str.lower()
    plain = str.maketrans({mark: ".", _MINUS: "-"} | dict.fromkeys(_SPACES + _OTHER[mark]))
    text = text.where(text.str.fullmatch(PATTERNS[mark]), "nan").str.translate(plain)
    return text.replace(_TRUTHS).to_numpy(object).astype(np.float64)[places].reshape(cells.shape)
