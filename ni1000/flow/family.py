"""What a file in ``families/`` declares: an FPGA family and its devices."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ni1000.flow.delays import Delays

Command = list[str]  # a tool's name, then its arguments


@dataclass(frozen=True)
class Area:
    luts: int
    ffs: int
    brams: int
    dsps: int
    logic_cells: int | None = None  # only for a family that has a ``Backend.logic_cell``


@dataclass(frozen=True)
class PllSetting:
    mhz: float  # of the output
    parameters: Mapping[str, float | str]  # for ``Pll.verilog``


@dataclass(frozen=True)
class Pll:
    limits_mhz: tuple[float, float]  # of the output
    # For an oscillator's MHz: the settings within all the datasheet's other limits, the best first.
    settings: Callable[[float], Iterable[PllSetting]]
    # The primitive, connected to clock_in, clock_out and locked, with a {field} for each parameter.
    verilog: str


@dataclass(frozen=True)
class Pin:
    port: str
    name: str
    standard: str | None = None  # of its buffer; None is 3.3 V
    pulled_up: bool = False


@dataclass(frozen=True)
class Backend:
    """The steps from a synthesised netlist to a bitstream."""

    # For a package and the oscillator's pin. None if that package has no PLL.
    pll: Callable[[str, str], Pll | None]
    nextpnr: str  # the tool's name
    # Its options for a package and a speed grade, which may be "".
    select: Callable[[str, str], tuple[str, ...]]
    pins_file: str
    pins_options: tuple[str, ...]  # make nextpnr read that file
    constrain_pin: Callable[[Pin], str]  # gives that file's text
    standards: tuple[str, ...]  # that a ``Pin`` may have; none if the tools do not ask
    routed_option: str  # makes nextpnr write the routed design, for ``pack``
    pack: Callable[[str, str], Command]  # takes the routed design's file and the bitstream's
    bitstream_suffix: str
    # Yosys appends cell types, which begin with these, to the names that it makes up. They are
    # cut from the ends of the critical path.
    cell_prefixes: tuple[str, ...]
    nextpnr_options: tuple[str, ...] = ()  # more for placing and routing
    trusted: float = 1.0  # the share of nextpnr's highest clock that is taken as Fmax
    # nextpnr's name for a cell that holds a LUT and a flip-flop, if those run out before LUTs do.
    logic_cell: str | None = None
    # Passes that edit the JSON netlist before placement. ``--soft-registers`` skips the first.
    absorb_registers: Callable[[Path, Area], Area] | None = None
    trim: Callable[[Path, Area], Area] | None = None  # only for a core that is short of LUTs
    # If nextpnr has wrong delays for some cells: corrects those of the routed design, given the
    # netlist's file. The design is then timed again.
    correct_delays: Callable[[Delays, Path], None] | None = None


@dataclass(frozen=True)
class Family:
    name: str  # of its coefficients in the area model
    synthesis: str  # Yosys's commands, with {top} for the top module's name
    # For each field of an Area: prefixes of cell types, and how much one such cell counts.
    cells: Mapping[str, Mapping[str, int]]
    bram_bits: int
    bram_width: int  # the widest word, with one read and one write port
    lut_ram_style: str | None  # the ``ram_style`` that asks for LUT RAM, if the family has any
    lut_name: str = "LUT4"
    splits_memories: bool = False  # it gets block RAMs only from a core with ``split_memories``
    # More scripts, by the names that ``--optimise`` gives them. ``synthesis`` is for speed.
    other_goals: Mapping[str, str] = field(default_factory=dict)
    # Files in Yosys's share folder, each with an edit. The script finds the result beside it.
    edited_files: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    # Edits the JSON netlist that the script gave, and returns the new area.
    finish_netlist: Callable[[Path, Area], Area] | None = None
    # Yosys's simulation models of the cells, as a path in its share folder, and text to put before
    # them. With these, a build also writes a netlist that can be simulated.
    cell_models: str | None = None
    cell_models_header: str = ""
    tools: Mapping[str, str] = field(default_factory=dict)  # each one's Python package; not Yosys
    backend: Backend | None = None  # without one, a build only estimates area


@dataclass(frozen=True)
class Sites:
    """Where a die's cells can go, for ``placer``."""

    columns: tuple[int, ...]  # of the tiles of LUTs and flip-flops, with no gaps
    rows: tuple[int, ...]
    rams: tuple[str, ...]  # by nextpnr's names
    multipliers: tuple[str, ...]


@dataclass(frozen=True)
class Device:
    title: str
    family: Family
    capacity: Area
    options: tuple[str, ...] = ()  # select the device in nextpnr
    clock_mhz: float | None = None  # a board's default clock, and the one that ``size`` plans for
    packages: tuple[str, ...] = ()  # as ``Backend.select`` takes them, a roomy one first
    part: str = ""  # in amaranth-boards
    rated: Area | None = None  # what the maker promises, if that is less than the tools can use
    sites: Sites | None = None  # an ECP5 that has these is placed by ``placer``, not nextpnr
    clock_pin: str = ""  # in the first package, if nextpnr cannot choose one for a core alone

    def for_goal(self, goal: str) -> "Device":
        """This device, synthesised for this goal if its family has a script for it."""
        script = self.family.other_goals.get(goal, self.family.synthesis)
        return replace(self, family=replace(self.family, synthesis=script))
