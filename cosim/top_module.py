"""Reading a core's name and ports from its Verilog, which may be a user's own file."""

import re

from ni1000.hdl.verilog import TOP
from ni1000.spec.config import Config
from ni1000.spec.sensor import sensor_ports
from ni1000.spec.words import WORD_BYTES


def top_name(verilog: bytes) -> str:
    """The top module's name. It is the only one not escaped, as the others' names have dots."""
    names = [name.decode() for name in re.findall(rb"^module +(\w+)", verilog, re.M)]
    return names[0] if len(names) == 1 else TOP


def has_port(verilog: bytes, name: str) -> bool:
    header = rb"^module +%b\b[^;]*\b%b\b" % (top_name(verilog).encode(), name.encode())
    return bool(re.search(header, verilog, re.M))


def has_wishbone(verilog: bytes) -> bool:
    return has_port(verilog, "s_wb_cyc")


def has_host(verilog: bytes) -> bool:
    """True also for a file that is no core, so that the error names a host's port that it lacks."""
    return has_port(verilog, "s_axis_tvalid") or not has_port(verilog, "sample_valid")


def port_words(verilog: bytes) -> int:
    """The words in a transfer of the stream ports."""
    top = re.search(rb"^ *input +\[(\d+):0\] +s_axis_tkeep\b", verilog, re.M)
    return (int(top[1]) + 1) // WORD_BYTES if top else 1


def sensor_widths(verilog: bytes) -> dict[str, int]:
    """The bits of each sensor port that the top module has."""
    index = re.search(rb"^ *output +\[(\d+):0\] +answer_class\b", verilog, re.M)
    ports = sensor_ports(Config(classes=2 << int(index[1]) if index else 2))
    return {name: port.format.bits for name, port in ports.items() if has_port(verilog, name)}
