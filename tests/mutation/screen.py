"""Which mutants can a run catch? Only those whose outputs differ from the sound core's.

The sound core's ports are recorded during the run. Its inputs are then played to all the mutants
at once, as gates. That is far quicker than a run for each, and it decides nothing: a mutant is
caught only when the run itself fails on it.
"""

import ctypes
import subprocess
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np

from ni1000.cosim.cache import cached, content_key
from ni1000.hdl.verilog import TOP

SOURCE = Path(__file__).with_name("screen.c")
TRACE = "ports.bin"
# A row has the cycle, and the ports from then on. The last row only ends the one before.
RECORDER = """\
  reg recording /*verilator public_flat_rw*/ = 0, was_recording = 0;
  integer trace, traced_cycles = 0;
  wire [{top}:0] traced = {{1'b1, {ports}}};
  reg [{top}:0] traced_before = 0;
  always @(posedge clk) if (recording || was_recording) begin
    if (!was_recording) trace = $fopen("{file}", "wb");
    if (traced != traced_before || !recording) $fwrite(trace, "%u%u", traced_cycles, traced);
    if (!recording) $fclose(trace);
    {{was_recording, traced_before, traced_cycles}} <= {{recording, traced, traced_cycles + 32'd1}};
  end
"""


class Difference(IntEnum):
    """What differs first."""

    NONE = 0
    HANDSHAKE = 1
    DATA = 2


def with_recorder(verilog, ports):
    """While `recording` is high, this core writes a trace of these ports, of these widths."""
    lines = RECORDER.format(top=sum(ports.values()), ports=", ".join(reversed(ports)), file=TRACE)
    end = verilog.index(b"endmodule", verilog.index(f"module {TOP}(".encode()))
    return verilog[:end] + lines.encode() + verilog[end:]


def differences(tables, trace, numbers):
    """Of each of these mutants. The sound core runs beside them, and must repeat its trace."""
    rows = np.fromfile(trace, np.uint32).reshape(-1, tables[0][-1])
    lanes = np.array([0, *numbers], np.int32)
    found = np.zeros_like(lanes)
    words = 1 << (len(numbers) // 64).bit_length()
    arguments = *tables, rows, len(rows), lanes, len(lanes), found
    _library(words).screen(*(getattr(each, "ctypes", each) for each in arguments))
    assert not found[0], "the gates do not do what the Verilog did"
    return dict(zip(numbers, map(Difference, found[1:]), strict=True))


@cache
def _library(words):
    command = ["cc", "-O2", "-march=native", "-shared", "-fPIC", "-Wno-psabi", f"-DWORDS={words}"]

    def make(folder):
        subprocess.run([*command, SOURCE, "-o", folder / "screen.so"], check=True)

    key = content_key(command, SOURCE.read_text())
    return ctypes.CDLL(cached(f"builds/screen-{key}", make) / "screen.so")
