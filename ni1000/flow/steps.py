"""Synthesis, place and route, and the bitstream."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ni1000.flow import area, tools
from ni1000.flow.targets import ICE40, Area, Board, Device, Family
from ni1000.spec.errors import ToolError

log = logging.getLogger(__name__)

NETLIST = "netlist.json"
ROUTED = "routed.txt"
# The placer pulls hard on the few worst paths, and lets the rest be.
PLACEMENT = ("--placer-heap-timingweight", "40", "--placer-heap-critexp", "6")
# Now and then a placement cannot be routed, and nextpnr would try for ever.
PLACEMENTS = 3
STUCK_REPORTS = 10  # in a row, each of 1,000 arcs that all pushed another out
ROUTER_REPORT = re.compile(r"Info: +\d+ \|[ \d]+\| *\d+ +(?P<settled>\d+) \|")


@dataclass(frozen=True)
class CriticalPath:
    start: str
    end: str
    logic_ns: float
    routing_ns: float

    def __str__(self) -> str:
        delays = f"{self.logic_ns:.1f} ns of logic, {self.routing_ns:.1f} ns of wire"
        return f"{self.start} to {self.end}: {delays}"


def synthesise(family: Family, source: str, top: str, folder: Path, *more: str) -> Area:
    """Synthesise the files that ``source`` lists, and then run any ``more`` of Yosys's commands."""
    script = [
        f"read_verilog {source}",
        family.synthesis.format(top=top),
        f"write_json {NETLIST}",
        "tee -q -o cells.json stat -json",
        *more,
    ]
    tools.run("yosys", ["-p", "; ".join(script)], folder, "Synthesising")
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return area.count(cells, family)


@contextmanager
def editing(netlist: Path) -> Iterator[dict[str, Any]]:
    """The top module of one of Yosys's JSON netlists, which is saved again afterwards."""
    design = json.loads(netlist.read_text())
    (top,) = (each for each in design["modules"].values() if "top" in each["attributes"])
    yield top
    netlist.write_text(json.dumps(design))


def count_logic_cells(board: Board | None, device: Device, folder: Path) -> int:
    """An iCE40's LUT and flip-flop share a cell only if the one drives nothing but the other."""
    arguments = [*_design(board, device, folder), "--pack-only", "--report", "packed.json"]
    tools.run("nextpnr-ice40", arguments, folder, "Counting logic cells")
    report = json.loads((folder / "packed.json").read_text())
    return int(report["utilization"]["ICESTORM_LC"]["used"])


def route(
    board: Board,
    device: Device,
    clock_mhz: float,
    seed: int,
    folder: Path,
    placement: tuple[str, ...] = PLACEMENT,
) -> tuple[float, CriticalPath]:
    """The highest clock that the routed design allows, in MHz, and what limits it."""
    arguments = [
        *_design(board, device, folder),
        *("--asc" if device.family is ICE40 else "--textcfg", ROUTED),
        *("--freq", str(clock_mhz), "--timing-allow-fail"),
        *placement,
        *("--report", "timing.json"),
    ]
    tool = f"nextpnr-{device.family.name}"
    for each in range(seed, seed + PLACEMENTS):
        try:
            seeded = [*arguments, "--seed", str(each)]
            tools.run(tool, seeded, folder, "Placing and routing", _RouterWatch())
            return read_timing(folder / "timing.json")
        except _Stuck:
            log.warning("The placement with seed %d cannot be routed", each)
    raise ToolError(f"{tool} could not route the design: try another --seed, or a smaller core")


class _Stuck(Exception):
    pass


@dataclass
class _RouterWatch:
    fruitless: int = 0

    def __call__(self, lines: list[str]) -> None:
        for report in filter(None, map(ROUTER_REPORT.match, lines)):
            self.fruitless = 0 if int(report["settled"]) else self.fruitless + 1
            if self.fruitless == STUCK_REPORTS:
                raise _Stuck


def _design(board: Board | None, device: Device, folder: Path) -> list[str]:
    """nextpnr's arguments for the netlist, the device and a board's pins, whose file it writes."""
    arguments = [device.option, "--json", NETLIST]
    if board is None:
        return arguments
    if device.family is ICE40:
        kind, template = "pcf", "set_io -pullup {pulled} {port} {pin}\n"
    else:
        kind = "lpf"
        template = 'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33;\n'
    (folder / f"pins.{kind}").write_text(
        "".join(
            template.format(port=port, pin=pin, pulled="yes" if port == "rx" else "no")
            for port, pin in board.pins.items()
        )
    )
    return [*arguments, *board.options, f"--{kind}", f"pins.{kind}"]


def read_timing(path: Path) -> tuple[float, CriticalPath]:
    report = json.loads(path.read_text())
    clock, figures = min(report["fmax"].items(), key=lambda item: item[1]["achieved"])
    steps = next(
        each["path"]
        for each in report["critical_paths"]
        if each["from"] == each["to"] and each["from"].endswith(clock)
    )
    wires = [step for step in steps if step["type"] == "routing"]
    routing = sum(step["delay"] for step in wires)
    logic = sum(step["delay"] for step in steps) - routing
    ends = (wires[0]["net"], steps[-1]["to"]["cell"])
    # Yosys names what it makes after a signal nearby, and adds the cells in between.
    start, end = (
        re.split(r"_(?:SB_|TRELLIS_|LUT4|CCU2C|PFUMX)|\$", name)[0].rstrip(".") or name
        for name in ends
    )
    return figures["achieved"], CriticalPath(start, end, round(logic, 2), round(routing, 2))


def pack(family: Family, bitstream: str, folder: Path) -> None:
    if family is ICE40:
        tools.run("icepack", [ROUTED, bitstream], folder, "Packing the bitstream")
    else:
        tools.run("ecppack", ["--compress", ROUTED, bitstream], folder, "Packing the bitstream")
