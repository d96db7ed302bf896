"""A placer for the largest ECP5. docs/boards.md says why nextpnr's is not used.

It works on the netlist that nextpnr has packed, and names a site for every LUT, flip-flop, block
RAM and multiplier. nextpnr then checks the rules of each tile, and routes.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ni1000.flow.family import Sites
from ni1000.flow.hard_registers import MULTIPLIER, RAM
from ni1000.flow.netlist import Module
from ni1000.flow.placer.groups import Packed
from ni1000.flow.placer.paths import Paths
from ni1000.flow.placer.slots import NAMES, TILE, Needs, Slots
from ni1000.flow.placer.spreading import Blocks, Die, spread
from ni1000.spec.formats import Floats

TRIES = 4  # the shape in which a design unfolds from a point is a matter of luck
URGENT = 0.95  # groups above this quantile of the slowest paths choose their slots first
KEPT_SETTINGS = ("synth", "pack")  # these tell nextpnr what it has done; the rest are options

Chosen = dict[int, str]  # the site of each cell, by its number


def place(top: Module, sites: Sites, seed: int) -> None:
    """Of several placements, keep the one whose slowest path is estimated to be the fastest."""
    packed = Packed.of(top)
    paths, rng = Paths(packed), np.random.default_rng(seed)

    def slowest(chosen: Chosen) -> float:
        places = np.zeros((2, len(packed.cells)))
        places[:, [*chosen]] = _places([*chosen.values()])
        return float(paths.slowest(places).max())

    tries = (_place_once(packed, paths, sites, rng) for _ in range(TRIES))
    for cell, site in min(tries, key=slowest).items():
        packed.cells[cell]["attributes"]["BEL"] = site
    _prepare_to_reload(top)


def _place_once(packed: Packed, paths: Paths, sites: Sites, rng: np.random.Generator) -> Chosen:
    columns, rows = sites.columns, sites.rows
    hard = {RAM: sites.rams, MULTIPLIER: sites.multipliers}
    blocks = [Blocks(np.flatnonzero(packed.count(k)), _places(each)) for k, each in hard.items()]
    low, high = (np.array([[columns[n]], [rows[n]]], float) for n in (0, -1))
    die = Die(low, high, TILE * len(columns) * len(rows), blocks)
    places = spread(packed, paths, die, rng)
    chosen = _fill_slots(packed, paths, places, Slots(columns, rows))
    for each, names in zip(blocks, hard.values(), strict=True):
        for group, site in zip(each.groups, each.nearest(places), strict=True):
            chosen[packed.groups[group][0].cell] = names[site]
    return chosen


def _fill_slots(packed: Packed, paths: Paths, places: Floats, slots: Slots) -> Chosen:
    """The groups on the slowest paths choose first, and then those that are hardest to fit."""
    cells, groups, slowest = packed.cells, packed.groups, np.zeros(len(packed.groups))
    through = paths.slowest(places[:, packed.group_of])
    np.maximum.at(slowest, packed.ends.ravel(), np.tile(through, 2))
    urgent = np.quantile(slowest, URGENT)
    soft = (n for n, group in enumerate(groups) if cells[group[0].cell]["type"] in NAMES)
    needs = {n: Needs.of(groups[n], cells) for n in soft}
    sharers = Counter(value for each in needs.values() for *_, value in each.controls)
    usual = {value for value, _ in sharers.most_common(2)}  # no reset, and no enable

    def precedence(n: int) -> tuple[float, ...]:
        is_unusual = any(value not in usual for *_, value in needs[n].controls)
        return slowest[n] > urgent, needs[n].width, is_unusual, len(groups[n]), slowest[n]

    chosen: Chosen = {}
    for n in sorted(needs, key=precedence, reverse=True):
        row, first = slots.take(needs[n], *places[:, n])
        chosen |= {cell: slots.site(cells[cell], row, first + slot) for cell, slot in groups[n]}
    return chosen


def _prepare_to_reload(top: Module) -> None:
    top["settings"] = {name: top["settings"][name] for name in KEPT_SETTINGS}
    # nextpnr would drop an input with no bits, and then not tie it to its constant.
    for cell in top["cells"].values():
        for pin, bits in cell["connections"].items():
            if not bits and cell["port_directions"][pin] == "input":
                bits.append("x")


def _places(sites: Sequence[str]) -> Floats:
    return np.array([re.findall(r"\b[XY](\d+)", site) for site in sites], float).T
