"""A column of a table as labels, and what can be wrong with one."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data.reading import Reading
from ni1000.data.table.numbers import is_number
from ni1000.data.table.table import Table
from ni1000.golden.arrays import factorise
from ni1000.golden.front_end.cells import MISSING
from ni1000.golden.front_end.tables import Text
from ni1000.golden.labels import are_measurements, from_text, plain_name
from ni1000.spec.formats import Floats
from ni1000.spec.shape import MAX_CLASSES
from ni1000.support.text import some

log = logging.getLogger(__name__)

ONE_HOT_ROWS = 10  # with fewer, columns of 0 and 1 may add up to 1 by chance


def label_text(table: Table, column: int, known: Collection[str] = ()) -> Text:
    """The cells as class names. One that is ``known`` to the model is left as it is."""
    text = table.text(column)
    names, places = factorise(c if c in known else _label(c, table.mark) for c in text.cells)
    return Text(names, places[text.places])


def read_labels(table: Table, column: int, text: Text, reading: Reading) -> NDArray[Any] | None:
    if text.cells == [""] and not reading.labelled:
        return None
    if "" in text.cells and (reading.recordings or reading.needs_no_labels):
        names = from_text([name for name in text.cells if name]).tolist()
        names.insert(text.cells.index(""), None)
        return np.array(names, object)[text.places]
    if "" in text.cells:
        row = int((text.places == text.cells.index("")).argmax())
        table.refuse(row, column, "has no label: fill it in, or name another column with --label")
    return from_text(text.cells)[text.places]


def why_not_labels(table: Table, column: int, chosen: bool = False) -> str | None:
    """Why a column holds no classes, if so. The user may have ``chosen`` it."""
    text = label_text(table, column)
    names, counts = text.cells, text.counts
    numbers = [n for n, name in enumerate(names) if is_number(name)]
    is_measured = are_measurements([names[n] for n in numbers], counts[numbers], chosen)
    if len(names) > MAX_CLASSES or (is_measured and 4 * len(numbers) > 3 * len(names)):
        found = "holds measurements, and not labels" if is_measured else "does not look like labels"
        return f"{table.title(column)} has {len(names):,} values in {table.rows:,} rows, so {found}"
    return None


def one_hot_set(table: Table, column: int, others: Collection[int]) -> list[int]:
    """The column and the columns of 0 and 1 beside it, if no two of them are ever 1 together.

    Nearly every row must have a 1, unless their names begin alike: a class may lack its column.
    """
    members, total = [column], _indicator(table, column)
    if table.rows < ONE_HOT_ROWS or not np.isin(total, (0, 1)).all():
        return []
    share = total.mean()
    for side in (-1, 1):
        for n in sorted((n for n in others if (n - column) * side > 0), reverse=side < 0):
            values = table.values(n)
            if not np.isin(values, (0, 1)).all() or np.any(total + values > 1) or total.all():
                break
            members.append(n)
            total += values
    stems = {re.sub(r"[^_.=]*$", "", table.name(n)) for n in members}
    is_no_chance = share * (total.mean() - share) * table.rows > 3  # the overlap to expect
    is_set = total.all() or (
        is_no_chance and (total.mean() > 0.9 or (len(stems) == 1 and any(stems)))
    )
    return sorted(members) if len(members) > 1 and is_set else []


def note_odd_labels(text: Text) -> None:
    names = text.cells
    folded = (unicodedata.normalize("NFKC", name).casefold() for name in names)
    bare = [re.sub(r"\s+(#|//).*", "", name).rstrip(". ") for name in folded]
    spellings = Counter(bare)
    pairs = zip(names, bare, strict=True)
    if alike := sorted(name for name, each in pairs if len(name) > 1 and spellings[each] > 1):
        log.warning("Note: these are different classes, though spelled alike: %s", some(alike))
    lone = [name for name, count in zip(names, text.counts, strict=True) if count == 1]
    if lone and len(text.places) > 10 * len(names):
        log.warning("Note: these classes have only one sample, as from a slip: %s", some(lone))
    if lacking := [name for name in names if name and name in MISSING]:
        log.warning(
            "Note: %s is a class like any other; delete its rows if they lack a label",
            some(lacking),
        )


def _indicator(table: Table, column: int) -> Floats:
    """A column of labels as 0 and 1, and NaN for anything else."""
    text, truths = label_text(table, column), {"0": 0.0, "false": 0.0, "1": 1.0, "true": 1.0}
    return np.array([truths.get(cell.lower(), np.nan) for cell in text.cells])[text.places]


def _label(cell: str, mark: str | None) -> str:
    """A cell as a class name. Numbers are normalised to match an array's labels: 7.0 is 7."""
    pointed = cell if mark == "." else cell.replace(",", ".")
    if re.fullmatch(r"-?[0-9]\.[0-9]+e[-+][0-9]{2}", pointed):  # as NumPy's savetxt writes it
        pointed = cell = repr(float(pointed))
    is_decimal = re.fullmatch(r"-?[0-9]+\.[0-9]+" if mark else r"-?[0-9]+\.0+", pointed)
    return plain_name(pointed if is_decimal else cell)
