"""Printing a command's results or its error, and the exit statuses."""

import json
import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

from ni1000.support.text import one_line

# A result whose name ends in one of these is printed as a percentage.
FRACTIONS = ("accuracy", "rejected", "unknown", "clipped", "detected", "false_alarms", "agreement")


class Exit(IntEnum):
    DONE = 0
    CORE_FAILED = 1
    BAD_INPUT = 2
    TOOL_FAILED = 3
    BROKEN_PIPE = 141


def report(results: dict[str, Any], as_json: bool) -> None:
    """Print one JSON object, or a line for each result that has a value."""
    if as_json:
        print(json.dumps(results))
        return
    lines = []
    for name, value in results.items():
        title = name.replace("_", " ")
        if isinstance(value, dict):  # fractions, by class or feature name
            shares = {key: "no samples" if v is None else f"{v:.2%}" for key, v in value.items()}
            lines += [(title, "")] * bool(shares) + [(f"  {k}", v) for k, v in shares.items()]
        elif isinstance(value, float):
            form = ".2%" if name.endswith(FRACTIONS) else ".4f" if name == "auc" else ".2f"
            lines.append((title, format(value, form)))
        elif value not in (None, ()):
            lines.append((title, ", ".join(value) if isinstance(value, tuple) else str(value)))
    width = max(len(one_line(title)) for title, _ in lines)
    for title, text in lines:
        print(f"{one_line(title):{width}}  {one_line(text)}".rstrip())


def print_table(rows: Sequence[Mapping[str, Any]], title: str = "") -> None:
    """Print the first row's columns after a blank line, less any that are empty throughout."""
    columns = []
    for name in rows[0]:
        values = [row.get(name) for row in rows]
        if any(value is not None for value in values):
            cells = [name.replace("_", " "), *map(_cell, values)]
            align = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
    print(f"\n{title}" if title else "")
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.1%}"
    return f"{value:,}" if isinstance(value, int) else one_line(value or "")


def fail(message: str, status: Exit) -> Exit:
    print(f"ni1000: error: {one_line(message)}", file=sys.stderr)
    return status
