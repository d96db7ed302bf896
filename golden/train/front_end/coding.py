"""Choosing a table's rules for missing values and categories from its training samples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ni1000.golden.front_end.cells import Holds
from ni1000.golden.front_end.coding import Coding, category_name, note_missing
from ni1000.golden.front_end.samples import as_samples
from ni1000.golden.front_end.tables import Column, Text
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats
from ni1000.support.text import some

MAX_CATEGORIES = 64  # of one column


def code_table(columns: Sequence[Column], titles: Sequence[str]) -> tuple[Coding, Floats]:
    """The rules, and the features that they give for these columns."""
    categories = {}
    for n, column in enumerate(columns):
        if isinstance(column, Text) and (names := _categories(column, titles[n])) is not None:
            categories[n] = names
    if sizes := [f"{len(names)} of {titles[n]}" for n, names in categories.items() if names]:
        listed = ", ".join(sizes[:20]) + ", ..." * (len(sizes) > 20)
        note(f"each category is encoded as a feature: {listed}")
    blank = Coding(fill=np.zeros(len(columns)), categories=categories)
    if not len(blank.sources):
        raise InputError("no column holds numbers or categories, so there is nothing to learn from")
    values = as_samples(blank.read(columns, titles), missing=True)
    note_missing(values, titles)
    fill = [_fill(column, categories.get(n)) for n, column in enumerate(values.T)]
    coding = Coding(fill=np.array(fill), categories=categories)
    return coding, coding.apply(values)


def _categories(column: Text, title: str) -> tuple[str, ...] | None:
    """A column's categories, the commonest first. None for a column of numbers."""
    holds = column.holds()
    if holds in (Holds.NUMBERS, Holds.QUANTITIES):
        return None  # reading it then names its first word
    if holds is not Holds.CATEGORIES:
        note(f"{title} holds {holds.value}, so is left out")
        return ()
    counts = Counter[str]()
    for cell, count in zip(column.cells, column.counts.tolist(), strict=True):
        counts[category_name(cell)] += count
    names = sorted(+counts, key=lambda name: (-counts[name], name))
    if rarer := names[MAX_CATEGORIES:]:
        note(
            f"{title} keeps its {MAX_CATEGORIES} commonest categories, and the other "
            f"{len(rarer):,} count as none of them: {some(rarer)}"
        )
    return tuple(names[:MAX_CATEGORIES])


def _fill(column: Any, names: tuple[str, ...] | None) -> float:
    """The median, or the category of missing values if there is one, or else the commonest."""
    if names is not None:
        return names.index("") if "" in names else 0
    known = column[~np.isnan(column)]
    return float(np.median(known)) if len(known) else 0.0
