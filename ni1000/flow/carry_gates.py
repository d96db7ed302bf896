"""Moving the gates before an adder into an ECP5's carry cells.

Each bit of a carry cell has a table of four inputs, of which Yosys uses two. A mask or a
multiplexer before the adder then takes a LUT of its own, although the table has room for it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations, product
from pathlib import Path

from ni1000.flow.carry_chains import ADDER
from ni1000.flow.family import Area
from ni1000.flow.netlist import Bit, Cell, editing, net

PINS = "ABCD"  # of a LUT, and of each bit of a carry cell
HIGH = "1"
CONSTANTS: dict[Bit, int] = {"0": 0, "x": 0, HIGH: 1}
# A bit passes the carry on if its table gives 1. Otherwise its carry is read from the table's first
# four rows, by A and B alone (Lattice's model of CCU2C, in Yosys's share folder).
CARRY_ROWS = 4

# The rows of a table, and the nets on its inputs from A up.
Table = tuple[Sequence[int], Sequence[Bit]]


def absorb(path: Path, area: Area) -> Area:
    """Absorb each LUT that only one bit of an adder reads, if it fits. No output changes."""
    with editing(path) as top:
        cells = top["cells"]
        uses = Counter(bit for port in top["ports"].values() for bit in port["bits"])
        for cell in cells.values():
            uses.update(bit for bits in cell["connections"].values() for bit in bits)
        luts = {net(cell, "Z"): name for name, cell in cells.items() if cell["type"] == "LUT4"}
        absorbed: list[Bit] = []
        for cell, half in product([c for c in cells.values() if c["type"] == ADDER], "01"):
            inputs = _table(cell, half)[1]
            own = [bit for bit in inputs if bit in luts and uses[bit] == 2]
            for chosen in (*combinations(own, 2), *combinations(own, 1)):
                if _merge(cell, half, {bit: _table(cells[luts[bit]]) for bit in chosen}):
                    absorbed += chosen
                    break
        for bit in absorbed:
            del cells[luts[bit]]
    return replace(area, luts=area.luts - len(absorbed))


def _table(cell: Cell, half: str = "") -> Table:
    rows = [int(row) for row in reversed(cell["parameters"][f"INIT{half}"])]
    return rows, [net(cell, pin + half) for pin in PINS]


def _row(inputs: Sequence[Bit], values: Mapping[Bit, int]) -> int:
    return sum(values[bit] << place for place, bit in enumerate(inputs))


def _merge(cell: Cell, half: str, gates: Mapping[Bit, Table]) -> bool:
    """Make this bit of an adder compute the nets ``gates`` itself. Return whether it can."""
    rows, inputs = _table(cell, half)
    needed = (each for bit in inputs for each in (gates[bit][1] if bit in gates else [bit]))
    nets: list[Bit] = [bit for bit in dict.fromkeys(needed) if isinstance(bit, int)]
    if len(nets) > len(PINS):
        return False
    cases = []  # the nets' values, and the old row that they choose
    for levels in product((0, 1), repeat=len(nets)):
        values = CONSTANTS | dict(zip(nets, levels, strict=True))
        values |= {bit: table[_row(sources, values)] for bit, (table, sources) in gates.items()}
        cases.append((values, _row(inputs, values)))

    for order in permutations(nets + [HIGH] * (len(PINS) - len(nets))):
        wanted = set()  # pairs of a new row and what it must hold
        for values, old in cases:
            new = _row(order, values)
            wanted.add((new, rows[old]))
            if not rows[old]:
                wanted.add((new % CARRY_ROWS, rows[old % CARRY_ROWS]))
        if len(dict(wanted)) == len(wanted):
            cell["parameters"][f"INIT{half}"] = f"{sum(bit << row for row, bit in wanted):016b}"
            cell["connections"] |= {pin + half: [bit] for pin, bit in zip(PINS, order, strict=True)}
            return True
    return False
