"""Giving each group of LUTs and flip-flops the nearest free slots that an ECP5's rules allow."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from ni1000.flow.netlist import Cell
from ni1000.flow.placer.groups import FLIP_FLOP, LUT, RAM_WRITER, Member
from ni1000.spec.errors import ToolError

TILE, SLICE = 8, 2  # in slots
# The flip-flops of a tile share these pins and settings, and so do those of a slice.
SHARED = {TILE: ("CLK", "CLKMUX", "LSR", "LSRMUX", "SRMODE"), SLICE: ("CE", "CEMUX", "GSR")}
NAMES = {LUT: "K{}", FLIP_FLOP: "FF{}", RAM_WRITER: "RAMW"}


class Needs(NamedTuple):
    """What a group needs of the slots that it takes."""

    luts: int  # a bit for each slot
    flip_flops: int
    alignment: int  # in slots
    controls: tuple[tuple[int, int, Any], ...]  # a slot, TILE or SLICE, and what that must share

    @classmethod
    def of(cls, group: list[Member], cells: list[Cell]) -> "Needs":
        taken, controls = dict.fromkeys(NAMES, 0), []
        for n, slot in group:
            cell = cells[n]
            taken[cell["type"]] |= 1 << slot
            if cell["type"] == FLIP_FLOP:
                own = cell["parameters"] | cell["connections"]
                for size, names in SHARED.items():
                    controls.append((slot, size, repr([own.get(name) or 0 for name in names])))
        writer = taken[RAM_WRITER]  # it leaves no room for flip-flops in its slice
        alignment = TILE if writer else SLICE if taken[LUT] > 1 else 1
        return cls(taken[LUT], taken[FLIP_FLOP] | writer | writer << 1, alignment, (*controls,))

    @property
    def width(self) -> int:
        return (self.luts | self.flip_flops).bit_length()


class Slots:
    def __init__(self, columns: Sequence[int], rows: Sequence[int]) -> None:
        self._left, self._width = columns[0], len(columns) * TILE
        self._luts, self._flip_flops = dict.fromkeys(rows, 0), dict.fromkeys(rows, 0)
        self._controls: dict[tuple[int, int, int], Any] = {}
        around = product(range(-len(columns), len(columns)), range(-rows[-1], rows[-1]))
        self._around = sorted(around, key=lambda step: step[0] ** 2 + step[1] ** 2)

    def take(self, needs: Needs, x: float, y: float) -> tuple[int, int]:
        """The row and the first slot, for a group whose middle should be at this tile."""
        luts, flip_flops, controls = self._luts, self._flip_flops, self._controls
        for row, first in self._nearest(needs, x, y):
            if luts[row] >> first & needs.luts or flip_flops[row] >> first & needs.flip_flops:
                continue
            wanted: dict[tuple[int, int, int], Any] = {}
            for slot, size, value in needs.controls:
                key = row, size, (first + slot) // size
                if wanted.setdefault(key, controls.get(key, value)) != value:
                    break
            else:
                luts[row] |= needs.luts << first
                flip_flops[row] |= needs.flip_flops << first
                controls |= wanted
                return row, first
        raise ToolError("the design cannot be placed: try a smaller core or model")

    def site(self, cell: Cell, row: int, slot: int) -> str:
        """nextpnr's name for the cell's site in this slot."""
        part = NAMES[cell["type"]].format(slot % SLICE)
        return f"X{self._left + slot // TILE}/Y{row}/SLICE{'ABCD'[slot % TILE // SLICE]}.{part}"

    def _nearest(self, needs: Needs, x: float, y: float) -> Iterator[tuple[int, int]]:
        width = needs.width
        column, row = round(x - self._left - max(width / TILE - 1, 0) / 2), round(y)
        for across, down in self._around:
            start = (column + across) * TILE
            if start >= 0 and row + down in self._luts:
                end = min(start + TILE, self._width - width + 1)
                yield from ((row + down, first) for first in range(start, end, needs.alignment))
