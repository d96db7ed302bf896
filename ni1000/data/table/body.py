"""From the files of a table to its samples and labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ni1000.data.file_labels import labels_by_file
from ni1000.data.reading import Classes, Dataset, Reading
from ni1000.data.source import about
from ni1000.data.table.head import Head, read_head
from ni1000.data.table.labels import label_text, note_odd_labels, read_labels
from ni1000.data.table.matching import match
from ni1000.data.table.places import find_places, place_of
from ni1000.data.table.sheet import Sheet
from ni1000.data.table.table import Table
from ni1000.data.table.text import read_page
from ni1000.data.table.training import Roles, choose_roles
from ni1000.golden.front_end.columns import find
from ni1000.spec.errors import InputError
from ni1000.support.text import some


def read_tables(
    paths: Sequence[Path], contents: Sequence[bytes], classes: Classes, reading: Reading
) -> tuple[Dataset, list[int]]:
    """The files' samples, and how many each has. ``classes`` gives any class of each file."""
    classes, is_training = cache(classes), reading.sample_shape is None
    sheets, places, label = list[Sheet](), list[list[int]](), None
    for path, each in zip(paths, contents, strict=True):
        with about(path):
            page = read_page(path, each)
            options = replace(reading, decimal=page.decimal or reading.decimal)
            head = read_head(page, options)
            del page  # the head has its own copy of the text
            found = find_places(head, reading)
        if is_training:
            measured = [n for n in found.free if n != found.label]
            with about(path):
                columns = _aligned(head, found.free, sheets[0], places[0]) if sheets else found.free
            label = None if found.label is None else columns.index(found.label)
        else:
            has_class = len(paths) > 1 or bool(classes())
            with about(path):
                features, place = match(head, found, reading, has_class)
            columns = features if place is None or reading.labelled is False else [*features, place]
            measured = [n for at, n in enumerate(features) if at not in reading.categorical]
            label = len(features) if len(columns) > len(features) else None
            if places and len(columns) != len(places[0]):
                raise InputError(f"only one of {paths[0]} and {path} has a column of labels")
        with about(path):
            sheets.append(Sheet(path, head, measured, found.empty, options))
        places.append(columns)
    _check_decimal_marks(sheets)
    table = Table(sheets, places, is_training)

    if is_training:
        roles = _training_roles(table, sheets[0], places[0], label, classes, reading)
    else:
        features = list(range(table.width - (label is not None)))
        roles = Roles(features, reading.categorical, label, reading.columns)
    for place in sorted(roles.categorical) if reading.recordings else ():
        column = roles.features[place]
        advice = f"give --ignore {table.option(column)}, or --label {table.option(column)}"
        table.fail(f"{table.title(column)} holds text, but a channel must hold numbers: {advice}")
    samples = _samples(table, roles, reading.fills)
    labels = _labels(table, roles.label, classes, reading)
    return Dataset(samples, labels, roles.columns, roles.categorical), table.sizes


def _training_roles(
    table: Table,
    first: Sheet,
    places: list[int],
    label: int | None,
    classes: Classes,
    reading: Reading,
) -> Roles:
    """``places`` are those of the table's columns in the ``first`` file, which options refer to."""
    with about(first.path):
        kept = {place_of(name, first.head, "--keep") for name in reading.keep}
    keep = [n for n, place in enumerate(places) if place in kept]
    own = None if reading.needs_no_labels else classes
    roles = choose_roles(table, label, keep, own, reading.teacher_columns)
    with about(first.path):  # this refuses a name that is used twice
        names = [*roles.columns.names, *filter(None, [roles.columns.label])]
        find(names, first.head.header or [])
    return roles


def _aligned(head: Head, free: list[int], first: Sheet, first_places: list[int]) -> list[int]:
    """A later file's columns in the first file's order."""
    if len(free) != len(first_places):
        raise InputError(f"it has {len(free)} columns, but {first.path} has {len(first_places)}")
    if not (head.header and first.head.header):
        return free
    names, own = [first.head.header[n] for n in first_places], [head.header[n] for n in free]
    found = list(range(len(own))) if names == own else find(names, own)
    if missing := [name for name, place in zip(names, found, strict=True) if place is None]:
        raise InputError(f"it lacks the column {some(missing)}, which {first.path} has")
    return [free[place] for place in found if place is not None]


def _check_decimal_marks(sheets: list[Sheet]) -> None:
    """Refuse files of which one shows a decimal mark, and another would be read with the other."""
    for guessed in (sheet for sheet in sheets if sheet.is_mark_guessed):
        for sure in (sheet for sheet in sheets if sheet.mark and not sheet.is_mark_guessed):
            if sure.mark != guessed.mark and sure.head.delimiter == guessed.head.delimiter:
                raise InputError(
                    f"the decimal mark of {sure.path} is {sure.mark!r}, but {guessed.path} could "
                    "have either: give --decimal point or --decimal comma"
                )


def _samples(table: Table, roles: Roles, fills: bool) -> Any:
    columns: list[Any] = []
    for place, n in enumerate(roles.features):
        if place in roles.categorical:
            text = table.text(n)
            columns.append(
                pd.Categorical.from_codes(text.places, pd.Index(text.cells, dtype=object))
            )
        else:
            columns.append(table.checked_values(n, fills))
    return pd.DataFrame(dict(enumerate(columns))) if roles.categorical else np.column_stack(columns)


def _labels(table: Table, column: int | None, classes: Classes, reading: Reading) -> Any:
    if column is not None:
        text = label_text(table, column, set(reading.class_names))
        labels = read_labels(table, column, text, reading)
        if reading.sample_shape is None:
            note_odd_labels(text)
        return labels
    if names := classes():
        return labels_by_file(names, table.sizes)
    if reading.labelled:
        table.fail("it has no column that is plainly the labels: name one with --label")
    return None
