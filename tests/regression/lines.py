"""Verilator's line coverage of a core, over several runs."""

import re
from collections import Counter

from ni1000.cosim.build import SOURCE


def read_counts(path):
    """How often each point ran: a block, a branch of an `if` or `case`, or one side of a `?:`.

    Each instance of a block is a module of its own in the Verilog, so counts on its own.
    """
    counts = Counter()
    for fields, count in re.findall(r"^C '(.*)' (\d+)$", path.read_text(), re.M):
        point = dict(field.split("\x02") for field in fields.split("\x01") if field)
        if point["f"] == SOURCE:
            where = point["page"].partition("/")[2], int(point["l"]), point.get("n"), point["o"]
            counts[where] += int(count)
    return counts


def of_logic(counts, verilog):
    """Without the empty `if` that Yosys puts into each `always @*`, whose condition is constant."""
    lines = verilog.decode().splitlines()
    wakes = re.compile(r" *if \(\\\$auto\$verilog_backend\S+ \) begin end")
    return {at: count for at, count in counts.items() if not wakes.fullmatch(lines[at[1] - 1])}


def missed(counts, verilog):
    """The module, the kind and the text of each point that never ran."""
    lines = verilog.decode().splitlines()
    return [
        f"{module}, {kind}: {lines[line - 1].strip()}"
        for (module, line, _, kind), count in sorted(counts.items())
        if not count
    ]
