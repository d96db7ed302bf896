"""The core, in Amaranth."""

from ni1000.hdl.core import Core
from ni1000.hdl.hostless import HostlessCore
from ni1000.hdl.verilog import to_verilog

__all__ = ["Core", "HostlessCore", "to_verilog"]
