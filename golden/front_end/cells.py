"""What the cells of a table's column are: numbers, categories, or text that is of no use.

Files and Python's tables are judged by these same rules. docs/data.md lists them for users.
"""

import re
from collections.abc import Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from ni1000.spec.formats import Integers

# Among categories only these mean "no value", as "-" or "none" may well be a category.
MISSING = ("", "?", "NA", "N/A", "n/a", "nan", "NaN", "null", "NULL", "None", "#N/A", "<NA>")
_NO_NUMBER = {*map(str.casefold, MISSING), "-", "--", ".", "-nan", "<null>"}

FEW = 10  # the most distinct values that can pass for categories whatever they look like
SEARCHED = 1000  # of a column's distinct cells, for the patterns below

_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d{1,2}, \d{4}"
)
_STAMP = re.compile(rf"(?<![\d.-])(?:{_DATE})(?![\d.-])|\d:\d\d(?!\d)", re.IGNORECASE)
_QUANTITY = re.compile(
    r"(?<![\w.:])\d+[.,]\d+(?![\d.])"  # a fraction anywhere
    r"|^(?:\D*[:=<>$€£¥(\[]\s*)?[-+]?\d+(?:[.,]\d+)?(?:[^\d.]{0,8}| \D{1,24})$"  # a name, a unit
    r"|(?::\d\d(?:\.\d+)?Z?|[:>\]])\s+(?![-+]\d{4}$|(?:19|20)\d\d$)[-+]?\d+$"  # in a log
    r"|^0x[0-9a-f]+$",
    re.IGNORECASE,
)
# What a sensor prints in place of a reading.
FAULT = re.compile(r"err(or)?|fail(ed|ure)?|ovf|overflow|-?inf|time ?out|invalid|#\S+[!?]", re.I)


class Holds(Enum):
    NUMBERS = "numbers"  # so any word among them is a mistake
    QUANTITIES = "numbers with other text"
    CATEGORIES = "categories"
    IDENTIFIERS = "identifiers"
    TIMES = "time stamps"


def lacks_number(cell: str) -> bool:
    """Whether a cell in a column of numbers stands for a missing value."""
    return cell.casefold() in _NO_NUMBER


def judge(cells: Sequence[str], counts: Integers, is_number: NDArray[np.bool_]) -> Holds:
    """What a column holds, from its distinct cells and the number of rows that have each."""
    is_word = ~is_number & ~np.fromiter(map(lacks_number, cells), bool, len(cells))
    if not is_word.any():
        return Holds.NUMBERS
    words, numbers = (
        [cells[n][:200] for n in np.flatnonzero(each)[:SEARCHED]] for each in (is_word, is_number)
    )
    worded, rows = counts[is_word].sum(), counts[is_word | is_number].sum()
    distinct = is_word.sum() + is_number.sum()
    if len(numbers) > 2 and any("." in cell or "," in cell for cell in numbers):
        return Holds.NUMBERS
    if numbers and all(map(FAULT.fullmatch, words)):
        return Holds.NUMBERS
    if len(numbers) > FEW / 2 and len(words) == 1 and not re.search(r"\d", words[0]):
        return Holds.NUMBERS
    if len(numbers) > FEW:
        # Codes, such as tickets' or lifeboats', are numbers in some rows and many words in others.
        if 10 * worded < rows or len(words) < max(FEW / 2, min(len(numbers) / 10, 2 * FEW)):
            return Holds.NUMBERS
    elif 2 * worded <= rows and (counts[is_word].max() < 3 or 20 * worded < rows):
        return Holds.NUMBERS  # whereas in 0, 1, 2, "3 or more" the word is a regular value
    if distinct > min(FEW, rows / 2) and _mostly(_QUANTITY, words):
        return Holds.QUANTITIES
    if _mostly(_STAMP, words):
        return Holds.TIMES
    return Holds.IDENTIFIERS if distinct > max(FEW, rows / 2) else Holds.CATEGORIES


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(pattern.search(cell) is not None for cell in cells) > len(cells)
