"""Answers as CSV."""

import csv
import io
import re

from ni1000.golden.model import Answers
from ni1000.spec.formats import Integers
from ni1000.spec.packets import Verdict

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def to_rows(answers: Answers) -> list[dict[str, str | int]]:
    name, details = _detail(answers)
    columns = (answers.labels.tolist(), answers.verdicts.tolist(), details.tolist())
    return [
        {"label": label, "verdict": Verdict(verdict).name.lower(), name: detail}
        for label, verdict, detail in zip(*columns, strict=True)
    ]


def to_csv(answers: Answers) -> str:
    """A header, then one row a sample."""
    text = io.StringIO()
    # Python 3.11's csv quotes only the line breaks that it writes itself.
    has_return = "\r" in "".join(set(answers.labels))
    writer = csv.DictWriter(
        text,
        ["label", "verdict", _detail(answers)[0]],
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    )
    writer.writeheader()
    writer.writerows(row | {"label": _as_text(str(row["label"]))} for row in to_rows(answers))
    return text.getvalue()


def _detail(answers: Answers) -> tuple[str, Integers]:
    """An MLP's margin, or the distance to the first prototype that an answer lists."""
    if answers.distances is not None:
        return "distance", answers.distances[:, 0]
    assert answers.margins is not None
    return "margin", answers.margins


def _as_text(label: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula. Numbers need none."""
    runs = label.startswith(("\t", "\r")) or label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if runs and not _NUMBER.fullmatch(label) else label
