"""The core as one Verilog file."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from amaranth.back import verilog

from ni1000.hdl.core import Core
from ni1000.spec.config import Config

TOP = "ni1000"

# Verilator's complaints about how Yosys writes Verilog. Some would stop a user's build.
STYLE_WARNINGS = (
    "WIDTH",
    "CASEINCOMPLETE",
    "CASEOVERLAP",
    "DECLFILENAME",
    "PROCASSINIT",
    "UNUSEDSIGNAL",
)


def to_verilog(config: Config) -> str:
    """Verilog-2005 for a core, with the top module ``ni1000``."""
    core = Core(config)
    ports = {
        "_".join(map(str, path)): (signal, None) for path, _, signal in core.signature.flatten(core)
    }
    with _builtin_yosys():
        text = verilog.convert(core, name=TOP, ports=ports, emit_src=False)
    settings = "".join(
        f"//   {name} = {json.dumps(value)}\n" for name, value in asdict(config).items()
    )
    waivers = "".join(f"/* verilator lint_off {warning} */\n" for warning in STYLE_WARNINGS)
    return (
        f"// The ni1000 classifier core, generated with:\n{settings}\n"
        f"/* verilator lint_save */\n{waivers}{_wake_at_zero(text)}/* verilator lint_restore */\n"
    )


@contextmanager
def _builtin_yosys() -> Iterator[None]:
    """Keep Amaranth from preferring a Yosys on PATH, so that the text is the same everywhere."""
    name = "AMARANTH_USE_YOSYS"
    before = os.environ.get(name)
    os.environ[name] = "builtin"
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def _wake_at_zero(text: str) -> str:
    """Make the ``always @*`` blocks run at time zero in SystemVerilog too.

    Yosys wakes them with a variable's initialiser. SystemVerilog applies initialisers before any
    process starts, which leaves outputs at X; an ``initial`` statement works in both languages.
    """
    return re.sub(
        r"reg (\\\$auto\$verilog_backend\S+) +?= 0;", r"reg \1 ;\n  initial \1 = 0;", text
    )
