"""Answers as CSV or JSON, in pieces, as a long recording has millions."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.data.reading import Dataset
from ni1000.golden.arrays import factorise
from ni1000.golden.front_end.windows import Windows
from ni1000.golden.model import Answers
from ni1000.spec.formats import Integers
from ni1000.spec.packets import Verdict
from ni1000.support.text import one_line

Columns = dict[str, NDArray[Any]]

BLOCK_ROWS = 1 << 14

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def columns_of(answers: Answers, data: Dataset) -> Columns:
    """Each answer, its sample's file, and for a window its recording and its start."""
    verdicts = np.array([Verdict(n).name.lower() for n in range(len(Verdict))], object)
    columns = {"label": answers.labels, "verdict": verdicts[answers.verdicts], **_details(answers)}
    names, file = factorise(data.files)
    if names:
        columns["file"] = np.array([*map(one_line, names)], object)[file]
    if isinstance(data.samples, Windows):
        recording, first = data.samples.recording, np.unique(file, return_index=True)[1]
        if (within := recording - recording[first][file]).any():
            columns["recording"] = within
        columns["start"] = data.samples.start
    return columns


def to_json(columns: Columns) -> Iterator[str]:
    yield f'{{"samples": {len(columns["label"])}, "predictions": ['
    for number, block in enumerate(_blocks(columns)):
        rows = [dict(zip(block, row, strict=True)) for row in zip(*block.values(), strict=True)]
        yield ", " * bool(number) + json.dumps(rows)[1:-1]
    yield "]}\n"


def to_csv(columns: Columns) -> Iterator[str]:
    """A header, then one row a sample."""
    texts = {"label", "file"} & columns.keys()
    safe = {value: _as_text(str(value)) for value in set(chain(*map(columns.__getitem__, texts)))}
    # Python 3.11's csv quotes only the line breaks that it writes itself.
    quoting: Any = csv.QUOTE_NONNUMERIC if "\r" in "".join(safe) else csv.QUOTE_MINIMAL
    for number, block in enumerate(_blocks(columns)):
        block |= {name: [safe[value] for value in block[name]] for name in texts}
        writer = csv.writer(text := io.StringIO(), lineterminator="\n", quoting=quoting)
        writer.writerows([] if number else [block])
        writer.writerows(zip(*block.values(), strict=True))
        yield text.getvalue()


def _blocks(columns: Columns) -> Iterator[dict[str, list[Any]]]:
    for start in range(0, max(len(columns["label"]), 1), BLOCK_ROWS):
        yield {name: each[start : start + BLOCK_ROWS].tolist() for name, each in columns.items()}


def _details(answers: Answers) -> dict[str, Integers]:
    """The margin, and the distance to the first neighbour, where the answers have them."""
    details = {} if answers.margins is None else {"margin": answers.margins}
    return details | ({} if answers.distances is None else {"distance": answers.distances[:, 0]})


def _as_text(label: str) -> str:
    """An apostrophe keeps a spreadsheet from running a label as a formula. Numbers need none."""
    runs = label.startswith(("\t", "\r")) or label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if runs and not _NUMBER.fullmatch(label) else label
