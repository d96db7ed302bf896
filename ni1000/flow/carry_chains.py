"""Trimming an ECP5's carry chains.

nextpnr begins a chain with one more slice if its first carry has a net, even a constant. It ends
one with another if its last carry has a net, even one that nothing reads (``split_carry_chain`` in
its ``ecp5/pack.cc``). The fabric has hundreds of short adders, and those slices take a tenth
of a core.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

from ni1000.flow.netlist import Cell, editing, net

ADDER = "CCU2C"  # two bits of a chain
UNCONNECTED = "x"
PINS, SETTINGS = ("A", "B", "C", "D", "S"), ("INIT", "INJECT1_")  # of each bit


def trim(path: Path) -> None:
    """Edit the netlist at ``path`` so that nextpnr adds fewer such slices. No output changes."""
    with editing(path) as top:
        cells = top["cells"].values()
        read = {bit for port in top["ports"].values() for bit in port["bits"]}
        adders = [cell for cell in cells if cell["type"] == ADDER]
        for cell in cells:
            for port, bits in cell["connections"].items():
                is_chained = cell["type"] == ADDER and port == "CIN"
                if cell["port_directions"][port] != "output" and not is_chained:
                    read.update(bits)
        following: dict[Any, list[Cell]] = {}
        for cell in adders:
            following.setdefault(net(cell, "CIN"), []).append(cell)

        for first in [*following.get("0", []), *following.get("1", [])]:
            chain = [first]
            while len(then := following.get(net(chain[-1], "COUT"), [])) == 1:
                chain += then
            needed = [net(chain[-1], "S1"), *(net(cell, "COUT") for cell in chain)]
            if not then and read.isdisjoint(needed):
                _make_own_carry(chain)
        for cell in adders:
            if net(cell, "COUT") not in read and net(cell, "COUT") not in following:
                cell["connections"]["COUT"] = [UNCONNECTED]


def _make_own_carry(chain: list[Cell]) -> None:
    """Move each bit up into the unused last one, and make the constant carry in the first.

    That bit is set as nextpnr sets the first of its own slice: it passes no carry on, and gives one
    if its input A is high and its table says so.
    """
    for lower, upper in reversed(list(pairwise((cell, half) for cell in chain for half in "01"))):
        for part, names in (("connections", PINS), ("parameters", SETTINGS)):
            for name in names:
                upper[0][part][name + upper[1]] = lower[0][part][name + lower[1]]
    first = chain[0]
    table = 0b1010 * int(net(first, "CIN"))
    first["parameters"] |= {"INIT0": f"{table:016b}", "INJECT1_0": "NO"}
    first["connections"] |= {f"{pin}0": ["1"] for pin in "ABCD"}
    first["connections"] |= {"S0": [UNCONNECTED], "CIN": [UNCONNECTED]}
