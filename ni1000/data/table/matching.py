"""Finding an existing model's columns in a file, and the one that holds the labels."""

import logging
import math
import re
from itertools import pairwise

from ni1000.data.reading import Reading
from ni1000.data.table.head import Head
from ni1000.data.table.numbers import is_number
from ni1000.data.table.places import ROW_NUMBERS, Places
from ni1000.golden.front_end.columns import find
from ni1000.golden.labels import plain_name
from ni1000.spec.errors import InputError
from ni1000.support.text import some

log = logging.getLogger(__name__)


def match(
    head: Head, places: Places, reading: Reading, has_class: bool
) -> tuple[list[int], int | None]:
    """The places of the model's columns, in its order, and the place of any labels.

    With ``has_class``, the file's name can give its class. A spare named column is then taken for
    the labels only if it holds the model's classes.
    """
    label, columns = places.label, reading.columns
    if label is None and head.header and columns.label:
        (label,) = find([columns.label], head.header)
    is_named = label is not None
    if head.header and columns.names:
        features = columns.places_in(head.header)
        used = {*features, label, *find([*filter(None, columns.left_out.values())], head.header)}
        rest = [
            n for n in places.free if n not in used and not ROW_NUMBERS.fullmatch(head.header[n])
        ]
        is_spare = label is None and len(rest) == 1 and reading.labelled is not False
        if is_spare and (not has_class or _has_classes(head, rest[0], reading)):
            label = rest.pop()
        if rest and reading.labelled is not False:
            log.warning("Note: the model does not use %s", some([head.header[n] for n in rest]))
    else:
        features, label = _by_position(head, places, label, reading)
    if label is not None and not is_named and (head.header or not reading.labelled):
        log.warning("Note: %s is taken for the labels", head.title(label))
    if label in features:
        raise InputError(f"{head.title(label)} is one of the model's inputs, not its label")
    return features, label


def _by_position(
    head: Head, places: Places, label: int | None, reading: Reading
) -> tuple[list[int], int | None]:
    """The labels are last, or where they were in the model's training data."""
    wanted, free = math.prod(reading.sample_shape or ()), places.free
    if len(free) - (label is not None) < wanted:  # so an empty column is one of missing values
        free = sorted({*free, *(n for n in places.empty if reading.fills)})
        free += range(head.width, head.span if reading.fills and len(free) < wanted else 0)
    elif inner := [n + 1 for n in places.empty if free[0] < n < free[-1]]:
        log.warning("Note: column %d is empty, so is not counted", inner[0])
    free = [n for n in _less_left_out(head, free, wanted, label, reading) if n != label]
    if len(free) > wanted and 0 not in reading.categorical and _is_clock(head, free[0]):
        log.warning("Note: %s holds time stamps, so is left out", head.title(free.pop(0)))
    if label is None and wanted == len(free) - 1:
        label = free.pop(reading.columns.label_place)
    if wanted != len(free):
        raise InputError(
            f"it has {len(free)} columns{'' if label is None else ' beside the labels'}, "
            f"but the model takes {wanted}, with or without a label"
        )
    return free, label


def _less_left_out(
    head: Head, free: list[int], wanted: int, label: int | None, reading: Reading
) -> list[int]:
    """The columns without those that training left out, if the file has them."""
    left_out, label_place = reading.columns.left_out, reading.columns.label_place
    layout = list(range(wanted + len(left_out) + 1))
    if len(free) == len(layout) - 1 and label is None:
        layout.remove([n for n in layout if n not in left_out][label_place])
    if not left_out or len(free) != len(layout):
        return free
    rest = [place for place, n in zip(free, layout, strict=True) if n not in left_out]
    if len(free) == wanted + 1:  # the one more is either the labels or the column that was left out
        (spare,) = set(free) - set(rest)
        if _has_classes(head, free[label_place], reading) and not _is_stamped(head, spare):
            return free
    log.warning("Note: as in training, %s is left out", head.title(min(set(free) - set(rest))))
    return rest


def _has_classes(head: Head, place: int, reading: Reading) -> bool:
    names = set(map(plain_name, reading.class_names))
    return 2 * sum(plain_name(row[place]) in names for row in head.rows) > len(head.rows)


def _is_clock(head: Head, place: int) -> bool:
    return all(re.search(r"\d:\d\d:\d\d", row[place]) for row in head.rows)


def _is_stamped(head: Head, place: int) -> bool:
    """Whether a column is plainly no measurement: it holds no numbers, or they rise throughout."""
    cells = [row[place] for row in head.rows]
    if not all(map(is_number, cells)):
        return len(set(cells)) == len(cells) > 1
    whole = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 30]
    return len(whole) == len(cells) > 3 and all(a < b for a, b in pairwise(whole))
