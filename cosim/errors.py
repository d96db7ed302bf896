"""How a co-simulation can fail without reaching a comparison."""

import re
from pathlib import Path

from ni1000.spec.errors import ToolError

UNKNOWN_OUTPUT = "an output of the core is X or Z; --waves shows which"


class VerilogRejected(ToolError):
    """The simulator found an error in the source."""


class SimulationFailed(Exception):
    """The simulation started, but ended without a result."""


def first_error(log_file: Path) -> str:
    """The line of a tool's log that is most likely to say what went wrong."""
    lines = log_file.read_text(errors="replace").strip().splitlines() or ["no output"]
    blamed = (line for line in lines if re.search(r"error\b.*:|syntax error|\*\*\* \w", line, re.I))
    return " ".join(next(blamed, lines[-1]).split())
