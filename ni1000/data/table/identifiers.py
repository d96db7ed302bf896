"""Finding columns of identifiers and time stamps, from which a model would only memorise rows."""

import re

import numpy as np

from ni1000.data.table.table import Table
from ni1000.golden.front_end.cells import Holds
from ni1000.spec.formats import Floats

# The usual names of such columns, as `words_of` spells them.
_OF_A_THING = re.compile(r"(.* )?(uuid|guid)|.* id|id .*|subject|participant|patient|user")
_OF_A_ROW = re.compile(
    r"|([psu]|\w+(er|nt|le|rd|ow|se))?id|(.* )?(no|nr|idx)|rownames|key|sno|counter"
    r"|(sample|row|record|case|obs|serial|line|seq|sequence|packet|patient|order)( code)? ?"
    r"(index|number|num|names?|count)?|index|number|num"
)
_OF_A_DATE = re.compile(r"(.* )?(time ?stamps?|date|date ?time)( .*)?")
_OF_A_TIME = re.compile(
    r"((sample|sim|log|system|unix|local|run|up) )?time( .*)?"
    r"|(.* )?(millis|micros|epoch|uptime|elapsed|ticks?|ts|stamp|clock)( .*)?"
    r"|(t ?)?([mun]?s|secs?|(milli|micro)?seconds)|t|step|frame"
)
ENOUGH_ROWS = 10  # to judge a column by its values alone
UNIX_TIMES = (9e8, 2.5e9)  # the years 1998 to 2049, in seconds


def words_of(name: str) -> str:
    """A name in lower case, split at capitals and punctuation, and without its unit."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def useless(table: Table, column: int) -> Holds | None:
    """``IDENTIFIERS`` or ``TIMES`` if the column holds those, by its name and its values."""
    holds, name = table.holds(column), table.name(column)
    if holds in (Holds.IDENTIFIERS, Holds.TIMES):
        return holds
    words = words_of(name) if name not in ("", "NO") else "?"  # NO is a gas, and No a number
    if table.has_words(column) or holds is not Holds.NUMBERS:
        is_named = _OF_A_THING.fullmatch(words) or words == "id"
        return Holds.IDENTIFIERS if is_named and len(table.text(column).cells) > 2 else None
    values = table.values(column)
    known = ~np.isnan(values)
    if known.sum() < 2 or not np.isfinite(values[known]).all():
        return None
    values, same_file = values[known], np.diff(table.file[known]) == 0
    steps, is_whole = np.diff(values)[same_file], bool(np.all(values % 1 == 0))
    rises = np.sum(steps > 0) >= max(4 * np.sum(steps < 0), len(steps) / 20, 3)
    if _OF_A_DATE.fullmatch(words):
        return Holds.TIMES
    if _OF_A_TIME.fullmatch(words) and (rises or _is_even(values) or _is_unix_time(values)):
        return Holds.TIMES
    if words.endswith(" time") and _is_even(values):  # a "rise time" is not, even when sorted
        return Holds.TIMES
    if is_whole and _OF_A_THING.fullmatch(words) and len(np.unique(values)) > 2:
        return Holds.IDENTIFIERS
    if is_whole and _OF_A_ROW.fullmatch(words) and (rises or _are_distinct(values)):
        return Holds.IDENTIFIERS
    if len(steps) < ENOUGH_ROWS - 1:
        return None
    # A count may start again where files were joined, but a day of the week comes round often.
    counts_up = np.mean(steps == 1) > 0.9 and np.sum(steps < 0) <= 2 + len(steps) / 40
    counts_up |= np.all(np.diff(np.sort(values)) == 1) and len(values) > 2 * ENOUGH_ROWS
    if is_whole and counts_up and (column == 0 or values.min() in (0, 1)):
        return Holds.IDENTIFIERS
    is_clock = _is_unix_time(values) or (column == 0 and not name and _is_steady(steps))
    return Holds.TIMES if is_clock and np.mean(steps > 0) > 0.95 else None


def always_rises(table: Table, column: int) -> bool:
    steps = np.diff(table.values(column))[np.diff(table.file) == 0]
    return len(steps) >= 2 * ENOUGH_ROWS and bool(np.all(steps > 0))


def _are_distinct(values: Floats) -> bool:
    return len(values) > 3 and len(np.unique(values)) > 0.9 * len(values)


def _is_even(values: Floats) -> bool:
    """Whether these are the ticks of a clock, in any order."""
    return len(values) >= ENOUGH_ROWS and _is_steady(np.diff(np.sort(values)))


def _is_steady(steps: Floats) -> bool:
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.2 * usual) > 0.7)


def _is_unix_time(values: Floats) -> bool:
    low, high = UNIX_TIMES
    return any(
        low < values.min() / unit and values.max() / unit < high for unit in (1, 1e3, 1e6, 1e9)
    )
