"""A whole build: a core's area, or a board's bitstream."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ni1000.flow import area, pll, steps, tools
from ni1000.flow.baud import RULE
from ni1000.flow.board import Board, backend_of
from ni1000.flow.delays import CriticalPath
from ni1000.flow.family import Area, Device, PllSetting
from ni1000.flow.netlist import cut_ports
from ni1000.flow.rehearsal import rehearse
from ni1000.golden.model import Model
from ni1000.hdl.boards.bridge import Bridge
from ni1000.hdl.boards.sensor_line import SensorLine
from ni1000.hdl.boards.top import BoardTop
from ni1000.hdl.core import AxiShell
from ni1000.hdl.engine import Engine
from ni1000.hdl.hostless import HostlessCore
from ni1000.hdl.product import CITY_BLOCK, Product
from ni1000.hdl.store.contents import built_in
from ni1000.hdl.verilog import TOP, convert, to_verilog
from ni1000.spec import serial
from ni1000.spec.config import Config
from ni1000.spec.errors import InputError
from ni1000.spec.words import check_range
from ni1000.support.files import check_writable, write_atomically, writing_in

log = logging.getLogger(__name__)

WORK = "work"
BOARD_TOP = f"{TOP}_board"
SIMULATION_NETLIST = "netlist.v"
# After missed timing, the next clock is at most this share of the Fmax, if the PLL can make such a
# clock. Another clock gives another placement, which may be a few percent slower.
RETRY_SHARE = 0.93


@dataclass(frozen=True)
class Built:
    area: Area
    netlist: Path | None = None  # for a simulator
    clock_mhz: float | None = None
    fmax_mhz: float | None = None
    critical_path: CriticalPath | None = None
    bitstream: Path | None = None  # None if timing was missed
    missed_mhz: tuple[float, ...] | None = None  # the clocks that a routed design did not reach

    def stage(self, device: Device) -> str:
        """With no backend the area is only an estimate, as the vendor's tools will give another."""
        if device.family.backend is None:
            return "estimated"
        return "synthesised" if self.fmax_mhz is None else "routed"


def build_core(
    config: Config,
    device: Device,
    folder: Path,
    *,
    model: Model | None,
    routed: bool = False,
    **options: Any,
) -> Built:
    """Synthesise the core alone. ``options`` are for ``to_verilog``.

    If it is to be ``routed`` too, and it can be, its Fmax is for the paths inside it.
    """
    check_fits(config, device)
    config = replace(config, split_memories=True) if device.family.splits_memories else config
    with _workplace(folder, device) as work:
        (work / f"{TOP}.v").write_text(to_verilog(config, model=model, **options))
        built = _synthesise(config, None, device, [f"{TOP}.v"], TOP, folder)
        if not routed or not (backend := device.family.backend) or area.excess(built.area, device):
            return built
        if backend.absorb_registers:
            backend.absorb_registers(work / steps.NETLIST, built.area)
        cut_ports(work / steps.NETLIST, keep=steps.CLOCK)
        fmax, path = steps.route(None, device, device.clock_mhz or 0, 0, work)
        return replace(built, fmax_mhz=fmax, critical_path=path)


def build_board(
    config: Config,
    board: Board,
    device: Device,
    folder: Path,
    *,
    model: Model | None,
    clock_mhz: float | None = None,
    baud: int = serial.DEFAULT_BAUD,
    seed: int = 0,
    soft_registers: bool = False,
    product: Product = CITY_BLOCK,
    sensor: bool = False,
    no_host: bool = False,
) -> Built:
    """Build the core behind a serial bridge. A bitstream is written only if timing is met.

    Without ``clock_mhz``, a design that misses timing is built again for a lower clock.
    """
    backend = backend_of(device)
    clocks = _clocks(board, device, clock_mhz, baud)
    check_range("seed", seed, 0, steps.SEEDS - 1)
    check_fits(config, device)
    bitstream = folder / f"{TOP}.{backend.bitstream_suffix}"
    check_writable(bitstream)
    board = board.with_sensor() if sensor else board

    def implement(clock: PllSetting, work: Path) -> Built:
        pll.write_module(board.clock_source(backend), clock, work)
        divisor = board.serial_chip.divisor(clock.mhz, baud)
        log.info("Generating Verilog")
        line = SensorLine(config, divisor) if sensor or no_host else None
        if no_host:
            top = BoardTop(HostlessCore(model, config), None, board.held_high, line)
        else:
            engine = Engine(
                config, sensor=sensor, contents=built_in(config, model), product=product
            )
            bridge = Bridge(divisor, device.family.lut_ram_style, config.port_words)
            top = BoardTop(AxiShell(engine), bridge, board.held_high, line)
        (work / f"{BOARD_TOP}.v").write_text(convert(top, BOARD_TOP))

        sources = [f"{BOARD_TOP}.v", pll.SOURCE]
        made = _synthesise(config, board, device, sources, BOARD_TOP, folder)
        if backend.absorb_registers and not soft_registers:
            made = replace(made, area=backend.absorb_registers(work / steps.NETLIST, made.area))
        area.check_room(made.area, device)
        fmax, path = steps.route(board, device, clock.mhz, seed, work)
        return Built(made.area, made.netlist, clock.mhz, fmax, path)

    with _workplace(folder, device) as work:
        if board.is_users:
            rehearse(board, device, clocks[0], work)
        missed: tuple[float, ...] = ()
        while True:
            built = replace(implement(clocks[0], work), missed_mhz=missed)
            assert built.fmax_mhz is not None
            if built.fmax_mhz >= clocks[0].mhz:
                steps.pack(backend, bitstream.name, work)
                (work / bitstream.name).replace(bitstream)
                return replace(built, bitstream=bitstream)
            missed += (clocks[0].mhz,)
            lower = [each for each in clocks if each.mhz <= built.fmax_mhz]
            clocks = [each for each in lower if each.mhz <= RETRY_SHARE * built.fmax_mhz]
            clocks = clocks or lower[-1:]
            if not clocks:
                return replace(built, missed_mhz=missed)
            note = "Note: the design reaches %.2f of %g MHz, so it is built again for %g MHz"
            log.warning(note, built.fmax_mhz, missed[-1], clocks[0].mhz)


def _clocks(board: Board, device: Device, clock_mhz: float | None, baud: int) -> list[PllSetting]:
    """The clocks that a build may use, the fastest first. Each can make the serial line's rate."""
    wanted = device.clock_mhz if clock_mhz is None else clock_mhz
    if wanted is None:
        raise InputError(f"the {device.title} has no default clock: give one with --clock")
    generator, chip = board.clock_source(backend_of(device)), board.serial_chip
    if clock_mhz is None:
        wanted = min(max(wanted, generator.limits_mhz[0]), generator.limits_mhz[1])
    first = pll.nearest(generator, board.oscillator_mhz, wanted)
    offered = pll.settings(generator, board.oscillator_mhz)
    usable = [each for each in offered if chip.can_talk(each.mhz, baud)]
    if clock_mhz is None and (lower := [each for each in usable if each.mhz <= first.mhz]):
        if lower[0] != first:
            note = "Note: %g MHz cannot make %d baud, so the clock is %g MHz"
            log.warning(note, first.mhz, baud, lower[0].mhz)
        return lower
    if first not in usable:
        other = min(usable, key=lambda each: abs(each.mhz - wanted), default=None)
        advice = f"; the nearest clock that can is {other.mhz:g} MHz" if other else ""
        raise InputError(f"a clock of {first.mhz:g} MHz cannot make {baud} baud: {RULE}{advice}")
    return [first]


def check_fits(config: Config, device: Device) -> None:
    """Refuse a core before synthesis if a lower bound on its area already exceeds the device."""
    if config.save_rams and not device.family.lut_ram_style:
        advice = "choose another --preset, or another FPGA"
        raise InputError(f"the core has save_rams, but the {device.title} has no LUT RAM: {advice}")
    if reason := area.excess(area.least_area(config, device.family), device):
        advice = "choose a smaller --preset or model, or a larger FPGA"
        raise InputError(f"the core cannot fit: it needs at least {reason}; {advice}")


@contextmanager
def _workplace(folder: Path, device: Device) -> Iterator[Path]:
    """Make the folder for the tools' files, and lock it against other builds."""
    tools.require("yosys", *device.family.tools)
    check_writable(folder / WORK / steps.NETLIST)
    (folder / WORK).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / WORK / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another build is using {folder}: wait, or choose another -o") from None
    with lock, writing_in(folder):
        yield folder / WORK


def _synthesise(
    config: Config, board: Board | None, device: Device, sources: list[str], top: str, folder: Path
) -> Built:
    """Synthesise and measure. If the family's cells have models, save a netlist to simulate."""
    family, work, netlist = device.family, folder / WORK, None
    taken = steps.synthesise(family, sources, top, work)
    is_short_of_luts = config.save_rams or config.samples > 1
    if is_short_of_luts and family.backend and family.backend.trim:
        taken = family.backend.trim(work / steps.NETLIST, taken)
    if family.cell_models:
        netlist = folder / SIMULATION_NETLIST
        models = family.cell_models_header + tools.yosys_file(family.cell_models)
        with write_atomically(netlist) as file:
            # The comment at the top of the source gives the core's settings.
            settings = takewhile(
                lambda line: line[:2] == "//", (work / sources[0]).read_text().splitlines(True)
            )
            file.write(("".join(settings) + models).encode() + steps.gates(work))
    return Built(replace(taken, logic_cells=steps.count_logic_cells(board, device, work)), netlist)
