"""Which columns of the training data a new model takes, and which it leaves out."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ni1000.data.reading import Classes
from ni1000.data.table.identifiers import always_rises, useless
from ni1000.data.table.label_choice import LabelChoice
from ni1000.data.table.labels import label_text, one_hot_set, why_not_labels
from ni1000.data.table.table import Table
from ni1000.golden.arrays import factorise
from ni1000.golden.front_end.cells import Holds
from ni1000.golden.front_end.columns import Columns
from ni1000.golden.front_end.tables import Text
from ni1000.support.text import some

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Roles:
    features: list[int]
    categorical: frozenset[int]  # places among the features
    label: int | None  # None if the files' names are the classes
    columns: Columns


def choose_roles(
    table: Table,
    label: int | None,
    keep: Collection[int],
    classes: Classes | None,
    wanted: int | None,
) -> Roles:
    """``label`` and ``keep`` are the user's options, and ``classes`` gives each file's class.

    With no ``classes``, the model needs no labels. ``wanted`` is the number of columns that a
    teacher takes: if the table has exactly one more, that one is taken for labels.
    """
    others = [n for n in range(table.width) if n != label]
    empty = [n for n in others if table.is_empty(n) and n not in keep]
    free = [n for n in others if n not in empty and n not in keep]
    left_out = {n: holds for n in free if (holds := useless(table, n))}
    measured = [n for n in others if n not in empty and n not in left_out]
    if wanted and label is None and len(measured) == wanted + 1:
        label = _checked_label(table, label, free, left_out, lambda: None)
    elif classes:
        label = _checked_label(table, label, free, left_out, classes)
    elif label is None and free:
        label = LabelChoice(table, free, left_out).if_plain()
    left_out = {n: holds for n, holds in left_out.items() if n != label}
    features = [n for n in others if n not in {label, *left_out, *empty}]
    if not features:  # then the one column that there is must be meant
        features = [n for n in left_out if table.holds(n) is Holds.NUMBERS][-1:]
        left_out = {n: holds for n, holds in left_out.items() if n not in features}
    if not features:
        table.fail("it has no column of numbers beside the labels, nor one of categories")

    if label is not None:
        log.warning("Note: the labels are %s", table.title(label))
    for n in empty:
        log.warning("Note: %s is empty, so is left out", table.title(n))
    for n, holds in left_out.items():
        text = "Note: %s holds %s, so is left out; --keep %s brings it back"
        log.warning(text, table.title(n), holds.value, table.option(n))
    _note_doubtful(table, [n for n in features if n not in keep], label)
    categorical = frozenset(
        place for place, n in enumerate(features) if _is_categorical(table, n, n in keep)
    )
    columns = _columns(table, features, label, sorted([*left_out, *empty]))
    return Roles(features, categorical, label, columns)


def _is_categorical(table: Table, column: int, is_kept: bool) -> bool:
    """Numbers with words among them are refused later, unless the user keeps the column."""
    if table.holds(column) in (Holds.NUMBERS, Holds.QUANTITIES):
        return is_kept and table.has_words(column)
    return True


def _checked_label(
    table: Table,
    label: int | None,
    free: list[int],
    left_out: dict[int, Holds],
    classes: Classes,
) -> int | None:
    if label is not None:
        if reason := why_not_labels(table, label, chosen=True):
            if not free:
                table.fail(reason)
            LabelChoice(table, free, left_out).refuse(reason, label)
    elif not free:
        if not classes():
            table.fail("it has no column for the labels: name one with --label")
        return None
    else:
        choice = LabelChoice(table, free, left_out)
        if (label := choice.by_name()) is None and (names := classes()):
            label = choice.of_several_files(factorise(names)[1][table.file])
            if label is not None:
                text = "Note: the names of the files are not the labels; for that, give --keep %s"
                log.warning(text, table.option(label))
        elif label is None:
            label = choice.of_one_table()
    if label is not None and (members := one_hot_set(table, label, set(free) - {label})):
        names = [table.name(n) or table.option(n) for n in members]
        table.fail(
            f"{table.title(label)} is one of a one-hot set, {some(names)}, so the others would "
            "give its answer away: put the class in one column, and name it with --label; or name "
            "the others with --ignore"
        )
    return label


def _note_doubtful(table: Table, features: list[int], label: int | None) -> None:
    """Warn of columns that are kept, but may give the answer away."""
    truth = None if label is None else label_text(table, label)
    for n in features:
        advice = f"give --ignore {table.option(n)}"
        if always_rises(table, n) and len(features) > 1:
            log.warning(
                "Note: %s rises in every row; if it is a time or a count, %s",
                table.title(n),
                advice,
            )
        elif truth and 1 < len(truth.cells) < table.rows / 10 and _repeats(table, n, truth):
            note = "Note: %s repeats the labels; unless it is measured, %s"
            log.warning(note, table.title(n), advice)


def _repeats(table: Table, column: int, labels: Text) -> bool:
    """Whether the column has one value for each class, and no two classes share a value."""
    cells = table.text(column).places if table.has_words(column) else table.values(column)
    own = cells[np.unique(labels.places, return_index=True)[1]]
    return np.array_equal(cells, own[labels.places]) and len(set(own)) == len(own)


def _columns(table: Table, features: list[int], label: int | None, left_out: list[int]) -> Columns:
    before = -1 if label is None or label > max(features) else sum(n < label for n in features)
    names = tuple(table.name(n) for n in features) if table.has_header else ()
    if "" in names:
        option = table.option(features[names.index("")])
        table.fail(f"column {option} has no name: give it one, or use --ignore {option}")
    return Columns(
        names=names,
        label="" if label is None else table.name(label),
        label_place=before,
        left_out={n: table.name(n) for n in left_out},
        decimal=table.mark or "",
    )
