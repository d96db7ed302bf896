"""The core's Verilog, in a folder."""

from pathlib import Path

from ni1000.golden.files import check_writable, write_atomically
from ni1000.hdl.verilog import TOP, to_verilog
from ni1000.spec.config import Config


def write_verilog(config: Config, folder: Path) -> Path:
    """Write ``ni1000.v`` into a folder, which is made if need be, and return the file's path."""
    path = folder / f"{TOP}.v"
    check_writable(path)
    text = to_verilog(config)
    with write_atomically(path) as file:
        file.write(text.encode())
    return path
