"""Reading a user's TOML file of plain keys."""

import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ni1000.spec.arguments import refusal, shown
from ni1000.spec.errors import InputError

MOST_CHARACTERS = 1 << 18
MOST_DOTS = 500  # in a line: tomllib's time and memory grow as the square of a dotted key's parts
INTEGERS = range(-(1 << 63), 1 << 63)  # as TOML defines them; tomllib takes any


@contextmanager
def toml_table(path: Path, known: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield the file's keys and values. An ``InputError`` in the block gets the file's name.

    Each value is a single one or a flat list, so ``str`` cannot fail on it.
    """
    table = _parsed(path)
    if not table:
        raise InputError(f"{path} sets nothing; the keys are {', '.join(known)}")
    try:
        for key, value in table.items():
            if key not in known:
                raise InputError(f"unknown key {shown(key)}; the keys are {', '.join(known)}")
            _check_plain(key, value)
        yield table
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            reason = f"has over {MOST_CHARACTERS:,} characters"
        elif any(line.count(".") > MOST_DOTS for line in text.split("\n")):
            reason = f"has a line with over {MOST_DOTS} dots"
        else:
            return tomllib.loads(text)
    except RecursionError as error:
        raise InputError(f"{path} has lists or tables that are nested too deeply") from error
    except ValueError as error:
        why = str(error)  # which may quote a key of any length, and ends with the place
        why = why if len(why) < 200 else f"{why[:100]}...{why[-60:]}"
        raise InputError(f"{path} is not a TOML file in UTF-8: {why}") from error
    raise InputError(f"{path} {reason}, which is too many for a file of settings")


def _check_plain(key: str, value: object) -> None:
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, list | dict):
            raise refusal(key, value, "a plain value, with no table or inner list")
        if isinstance(each, int) and each not in INTEGERS:
            raise refusal(key, value, "within the 64 bits of TOML's integers")
