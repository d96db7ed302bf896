"""Planting a fault in the Verilog."""

import re
from pathlib import Path

from tests.conftest import verilog_for


def planted(config, module, pattern, replacement):
    """The core's Verilog with the first match in one module replaced."""
    text, name = verilog_for(config), re.escape(f"\\ni1000.{module} " if module else "ni1000")
    body = re.search(rf"^module {name}\(.*?^endmodule", text, re.S | re.M)[0]
    changed, count = re.subn(pattern, replacement, body, count=1)
    assert count == 1
    Path("core.v").write_text(text.replace(body, changed))
    return "--verilog", "core.v"
