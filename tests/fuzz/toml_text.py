"""TOML files, from sound to hopeless."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.random import Generator

from tests.fuzz.text import awkward, mistyped
from tests.regression.stimulus import pick

ODD_VALUES = (
    *("true", "false", "0", "-1", "1.0", "-0.0", "1e400", "1e-400", "nan", "-inf", "0b1", "1_0"),
    *(str(2**31), str(2**63 - 1), str(2**63), str(-(2**63) - 1), str(2**64), "9" * 400),
    *("9" * 5000, "0x" + "f" * 5000, "0o" + "7" * 9000, "[0x" + "f" * 5000 + "]"),
    *('""', "[]", "[[]]", "{}", "[{}]", '[1, "a"]', "{a = 1}", '"\\u0000"', '"\\ud800"'),
    *("2026-01-01", "07:32:00", "2026-01-01T00:00:00Z", "2026-02-30"),
)
ENCODINGS = ("utf-8-sig", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "latin-1", "cp1252")


def write_toml(rng: Generator, path: Path, table: Mapping[str, Any], keys: Sequence[str]) -> bytes:
    """Write a table, most often with a fault. `keys` are those that its reader knows."""
    values = {key: json.dumps(value) for key, value in table.items()}
    for _ in range(pick(rng, [0, 0, 0, 1, 1, 1, 2])):
        key = pick(rng, [pick(rng, keys), pick(rng, [*table] or keys)])
        old, chance = values.pop(key, "1"), rng.random()
        if chance < 0.06:
            values[_string(pick(rng, [awkward(rng), key.upper()]))] = old
        elif chance < 0.12:  # this nests tables, with no recursion in the parser
            values[key + ".a" * pick(rng, [1, 1, 50, 1100, 30000])] = old
        elif chance < 0.92:
            values[key] = _odd_value(rng, old)
    text = pick(rng, ["\n", "\n", "\r\n"]).join(f"{key} = {value}" for key, value in values.items())
    text = mistyped(rng, text) if rng.random() < 0.1 else text
    if rng.random() < 0.03:
        text = pick(rng, ["[{}]\n", "[[{}]]\n", "# caf\xe9 {}\n"]).format(pick(rng, keys)) + text
    data = text.encode(pick(rng, ENCODINGS) if rng.random() < 0.08 else "utf-8", "replace")
    if rng.random() < 0.03:
        at = rng.integers(len(data) + 1)
        data = data[:at] + rng.bytes(pick(rng, [1, 3, 200])) + data[at:]
    path.write_bytes(data)
    return data


def read_toml(data: bytes) -> dict[str, Any]:
    return tomllib.loads(data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _odd_value(rng: Generator, old: str) -> str:
    depth, plain = pick(rng, [1, 1, 2, 200, 450, 5000]), old.strip('"')
    return pick(
        rng,
        [
            *(pick(rng, ODD_VALUES) for _ in range(4)),
            "[" * depth + old + "]" * depth,
            "{a = " * depth + old + "}" * depth,
            "[" + ", ".join([old] * depth) + "]",
            _string(awkward(rng)),
            _string(plain + awkward(rng)),
            _string(mistyped(rng, plain)),
        ],
    )
