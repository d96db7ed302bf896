"""Which column of the training data holds the labels, if the user has not said."""

import logging
import re
from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from ni1000.data.table.identifiers import words_of
from ni1000.data.table.labels import label_text, why_not_labels
from ni1000.data.table.table import Table
from ni1000.golden.front_end.cells import MISSING, Holds
from ni1000.golden.labels import are_measurements
from ni1000.spec.formats import Integers
from ni1000.spec.shape import MAX_CLASSES

log = logging.getLogger(__name__)

# Names that say "labels", and names that labels often have. They are matched against `words_of`.
_SURE = re.compile(r"((true|target|class) )?(class|classes|labels?|target)( (name|id|index))?")
_USUAL = re.compile(r"outcome|diagnosis|species|survived|gesture|activity")
_CALENDAR = re.compile(r"year|month|day|hour")
FEW_ROWS = 20  # up to this many may well be one sample of each class
# Comparing columns is slow, so it looks at no more than these.
JUDGED_ROWS, JUDGED_COLUMNS, JUDGED_RIVALS = 5000, 200, 20
SLIGHT, STRONG = 0.05, 0.3  # shares of the other columns' variance that a column explains


class LabelChoice:
    """Chooses among ``columns``. Those that are ``useless`` hold identifiers or time stamps."""

    def __init__(self, table: Table, columns: list[int], useless: Mapping[int, Holds]) -> None:
        self._table, self._useless, self._columns = table, useless, list(columns)
        names = {n: words_of(table.name(n)) for n in columns}
        self._targets = [n for n in columns if names[n] == "target"]  # or it may be a set point
        self._sure = [
            n
            for n in columns
            if _SURE.fullmatch(names[n]) and self._may_be(n, n not in self._targets)
        ]
        self._usual = [n for n in columns if _USUAL.fullmatch(names[n]) and self._may_be(n)]
        self._worded = [
            n for n in columns if table.holds(n) is Holds.CATEGORIES and n not in useless
        ]
        while len(self._columns) > 1 and self._follows_the_labels(self._columns[-1]):
            self._columns.pop()
        self._last = self._columns[-1]

    def by_name(self) -> int | None:
        """The column whose name settles it, if any."""
        last, sure = self._last, self._sure
        if last in (*sure, *self._usual):
            return last
        if last in self._worded:
            sure = [n for n in sure if n in self._worded or n not in self._targets]
        rivals = sure + [n for n in self._usual if sure and n not in self._worded]
        if sure and sure[0] in self._targets and self._may_be(last):
            weak, strong = sorted((sure[0], last), key=self._explains)
            if len(rivals) == 1 and self._explains(weak) < SLIGHT < STRONG < self._explains(strong):
                return strong
            rivals.append(last)
        if len(rivals) > 1:
            self._ask(rivals)
        return sure[0] if sure else None

    def if_plain(self) -> int | None:
        """For a model that needs no labels: a column named as labels, or a last one of one word."""
        named = [
            n for n in (*self._sure, *self._usual) if n not in self._targets or n == self._last
        ]
        is_constant = self._last in self._worded and len(self._table.text(self._last).cells) == 1
        return named[0] if named else self._last if is_constant else None

    def of_one_table(self) -> int:
        """The last column, unless another is at least as likely."""
        table, last, usual, worded = self._table, self._last, self._usual, self._worded
        if reason := why_not_labels(table, last):
            self.refuse(reason, last)
        others = [n for n in worded if n != last]
        has_gaps = not set(table.text(last).cells).isdisjoint(MISSING)
        is_odd = has_gaps or _CALENDAR.fullmatch(words_of(table.name(last)))
        if usual and others:
            return usual[0] if is_odd and len(usual) == 1 else self._ask([*usual, last])
        if others and last in self._useless:  # such as gesture_id, or a device's number
            self._ask([last, others[-1]])
        # The only column of text may be the labels, if the numbers depend on it more.
        for rival in others if len(others) == 1 and last not in worded else ():
            its, lasts = (self._variance_explained(self._groups(n), last) for n in (rival, last))
            if its > lasts or np.any(table.values(last) % 1 > 0):
                self._ask([rival, last])
        # A last column of text that the numbers ignore is more likely a category or a remark.
        if others and last in worded:
            explained = {
                n: self._variance_explained(self._groups(n), last)
                for n in (last, *others[-JUDGED_RIVALS:])
            }
            rival = max(explained, key=explained.__getitem__)
            if explained[last] < SLIGHT and explained[rival] > STRONG:
                self._ask([rival, last])
        for column in usual[:1]:
            log.warning(
                "Note: if %s holds the labels, give --label %s",
                table.title(column),
                table.option(column),
            )
        return last

    def of_several_files(self, classes: Integers) -> int | None:
        """A column of labels, or None if each row's class in ``classes``, its file's, is better."""
        table, last = self._table, self._last
        rivals = [n for n in dict.fromkeys([last, *self._usual, *self._worded]) if self._may_be(n)]
        rivals = [n for n in rivals if len(table.text(n).cells) > 1 and n not in self._useless]
        for column in rivals[:]:
            is_text = column in self._worded
            if np.any(np.diff(self._groups(column))[np.diff(table.file) == 0]):
                if is_text and column in (last, *self._usual):
                    return column
            elif is_text or self._is_numbered(column):
                return column
            else:  # one value in each file, such as a battery's level
                rivals.remove(column)
        if not rivals:
            return None
        best = max(rivals, key=self._explains)
        ours, theirs = self._explains(best), self._variance_explained(classes, best)
        if theirs < ours <= 2 * theirs + SLIGHT:
            option = table.option(best)
            table.fail(
                f"the labels may be {table.title(best)} or the names of the files: give "
                f"--label {option}, or --keep {option} to make that column a feature"
            )
        return best if ours > theirs else None

    def refuse(self, reason: str, column: int) -> NoReturn:
        """Say why ``column`` is not the labels, and name the likeliest one that could be."""
        table = self._table
        ends = [*self._columns[:1], *self._columns[:-JUDGED_COLUMNS:-1]]
        ranked = dict.fromkeys([*self._sure, *self._usual, *self._worded[::-1], *ends])
        for n in ranked:
            if n != column and n not in self._useless and self._may_be(n) and self._is_few(n):
                table.fail(
                    f"{reason}: {table.title(n)} is likelier, so try --label {table.option(n)}"
                )
        table.fail(f"{reason}: name them with --label, or give a file for each class")

    def _ask(self, columns: list[int]) -> NoReturn:
        """Refuse the table, and ask the user to choose between the first two of these."""
        table, (first, second, *_) = self._table, columns
        table.fail(
            f"the labels may be {table.title(first)} or {table.title(second)}: "
            f"give --label {table.option(first)} or --label {table.option(second)}"
        )

    def _may_be(self, column: int, is_named: bool = False) -> bool:
        """Whether its values could be classes. The test is laxer if its name says that they are."""
        if not self._table.has_words(column):  # its numbers are quicker to judge than its text
            values = self._table.values(column)
            distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
            if len(counts) > MAX_CLASSES or are_measurements(
                [*map(str, distinct)], counts, is_named
            ):
                return False
        return not why_not_labels(self._table, column, is_named)

    def _is_few(self, column: int) -> bool:
        """Whether it has a few values, and more than one of them is common."""
        counts, rows = self._table.text(column).counts, self._table.rows
        return len(counts) <= rows / 2 and counts.max() < 0.98 * rows

    def _is_numbered(self, column: int) -> bool:
        """Whether its values are class numbers: whole, and from 0 or 1 with no gap."""
        values = np.unique(self._table.values(column))
        return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))

    def _follows_the_labels(self, column: int) -> bool:
        """Whether a last column is an identifier or a time, and not classes that look like one."""
        table, holds = self._table, self._useless.get(column)
        if holds is None or column in self._sure:
            return False
        if any(n != column for n in (*self._sure, *self._worded)):
            may_be_classes = holds is Holds.IDENTIFIERS and not self._sure and self._is_few(column)
            return not may_be_classes or self._explains(column) < SLIGHT
        are_names = holds is Holds.IDENTIFIERS and table.has_words(column)
        return table.rows > FEW_ROWS and not are_names and not self._is_few(column)

    def _explains(self, column: int) -> float:
        """How much of the other columns' variance this one explains, if taken for the labels."""
        return self._variance_explained(self._groups(column), column)

    def _groups(self, column: int) -> Integers:
        return label_text(self._table, column).places

    def _variance_explained(self, groups: Integers, without: int) -> float:
        """The mean share of a column's variance that these groups explain, beyond chance."""
        table, shares = self._table, []
        rows = slice(None, None, 1 + table.rows // JUDGED_ROWS)
        columns = [n for n in self._columns if n != without and n not in self._useless]
        for n in columns[:JUDGED_COLUMNS]:
            values = table.values(n)[rows]
            known = np.abs(values) < 1e100
            values, member = values[known], groups[rows][known]
            sizes = np.bincount(member)
            if (freedom := len(values) - np.count_nonzero(sizes)) > 0 and values.var() > 0:
                within = values - (np.bincount(member, values) / np.maximum(sizes, 1))[member]
                shares.append(1 - np.square(within).sum() / freedom / values.var(ddof=1))
        return max(float(np.mean(shares)), 0) if shares else 0
