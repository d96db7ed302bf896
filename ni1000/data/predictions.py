"""Answers as CSV."""

import csv
import io
import re
from typing import Any

import numpy as np

from ni1000.data.reading import Dataset
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.model import Answers
from ni1000.spec.formats import Integers
from ni1000.spec.packets import Verdict
from ni1000.support.text import one_line

Places = dict[str, list[Any]]

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def places_of(data: Dataset) -> Places:
    """Where each sample came from: its file, and for a window its recording and its start."""
    places: Places = {"file": list(map(one_line, data.files))} if data.files else {}
    if isinstance(data.samples, Windows):
        recording = data.samples.recording
        _, first, file = np.unique(data.files, return_index=True, return_inverse=True)
        if (within := recording - recording[first][file]).any():
            places["recording"] = within.tolist()
        places["start"] = data.samples.start.tolist()
    return places


def to_rows(answers: Answers, places: Places | None = None) -> list[dict[str, str | int]]:
    columns = _columns(answers) | (places or {})
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def to_csv(answers: Answers, places: Places | None = None) -> str:
    """A header, then one row a sample."""
    text, columns = io.StringIO(), _columns(answers) | (places or {})
    safe = {value: _as_text(value) for value in {*columns["label"], *columns.get("file", ())}}
    for name in {"label", "file"} & columns.keys():
        columns[name] = [safe[value] for value in columns[name]]
    # Python 3.11's csv quotes only the line breaks that it writes itself.
    has_return = "\r" in "".join(safe)
    writer = csv.writer(
        text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    )
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue()


def _columns(answers: Answers) -> dict[str, list[Any]]:
    verdicts = {verdict.value: verdict.name.lower() for verdict in Verdict}
    return {
        "label": answers.labels.tolist(),
        "verdict": [verdicts[verdict] for verdict in answers.verdicts.tolist()],
        **{name: values.tolist() for name, values in _details(answers).items()},
    }


def _details(answers: Answers) -> dict[str, Integers]:
    """The margin, and the distance to the first neighbour, where the answers have them."""
    details = {} if answers.margins is None else {"margin": answers.margins}
    return details | ({} if answers.distances is None else {"distance": answers.distances[:, 0]})


def _as_text(label: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula. Numbers need none."""
    runs = label.startswith(("\t", "\r")) or label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if runs and not _NUMBER.fullmatch(label) else label
