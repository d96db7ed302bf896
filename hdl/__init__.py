"""The core, in Amaranth."""

from ni1000.hdl.core import Core
from ni1000.hdl.verilog import to_verilog

__all__ = ["Core", "to_verilog"]
