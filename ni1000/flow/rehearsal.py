"""A trial design of only a board's pins and PLL, which shows in seconds if they can be placed."""

import logging
from dataclasses import replace
from pathlib import Path

from ni1000.flow import pll, steps
from ni1000.flow.board import Board, backend_of
from ni1000.flow.family import Device, PllSetting
from ni1000.hdl.boards.top import PLL
from ni1000.spec.errors import InputError, ToolError

log = logging.getLogger(__name__)

TOP = "rehearsal"


def rehearse(board: Board, device: Device, clock: PllSetting, work: Path) -> None:
    """Route it in ``work``. If the tools refuse it, raise ``InputError`` with their reason."""
    log.info("Trying the pins of %s", board.name)
    outputs = [port for port in board.pins if port.endswith("tx")]
    inputs = [port for port in (*board.pins, *board.held_high) if port not in outputs]
    ports = [*(f"input {port}" for port in inputs), *(f"output {port}" for port in outputs)]
    (work / f"{TOP}.v").write_text(
        f"module {TOP}({', '.join(ports)});\n"
        "  wire clock, locked;\n"
        "  reg [3:0] count = 0;\n"
        f"  {PLL} source(.clock_in(oscillator), .clock_out(clock), .locked(locked));\n"
        "  always @(posedge clock) count <= count + (rx & locked);\n"
        + "".join(f"  assign {port} = count[3];\n" for port in outputs)
        + "endmodule\n"
    )
    pll.write_module(board.clock_source(backend_of(device)), clock, work)
    steps.synthesise(device.family, [f"{TOP}.v", pll.SOURCE], TOP, work)
    try:
        steps.route(board, replace(device, sites=None), clock.mhz, 0, work)
    except ToolError as error:
        raise InputError(f"{board.name}: its pins cannot be placed: {error}") from error
