"""Measuring a core: cycles by simulation, and area and clock by place and route."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.bench.link import SimulatedLink
from ni1000.cosim.build import build
from ni1000.cosim.errors import SimulationFailed
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.flow.boards import find_board
from ni1000.flow.build import build_board
from ni1000.flow.families import DEVICES
from ni1000.flow.family import Area
from ni1000.golden import kinds
from ni1000.golden.model import blank_model
from ni1000.hdl.core import AxiShell
from ni1000.hdl.engine import Engine
from ni1000.hdl.product import CITY_BLOCK
from ni1000.hdl.verilog import TOP, convert
from ni1000.spec.config import Config
from ni1000.studies.bench.lanes import DSP_PRODUCT, LUT_PRODUCT, TERNARY_PRODUCT
from ni1000.studies.bench.nets import Net, dot_stages
from ni1000.studies.spread import Arrays

BOARD = "ulx3s"
DEVICE = DEVICES["85f"]  # the only one with DSP blocks for 256 lanes
SAMPLES = 200  # the samples that each simulation checks
LAYERED_SAMPLES = 8
PRODUCTS = {
    "cityblock": CITY_BLOCK,
    "lut": LUT_PRODUCT,
    "ternary": TERNARY_PRODUCT,
    "dsp": DSP_PRODUCT,
}


@dataclass(frozen=True)
class Design:
    lanes: str  # a key of PRODUCTS
    config: Config

    @property
    def name(self) -> str:
        return f"{self.lanes}-{self.config.bits}" + "-layers" * bool(self.config.layers)

    @property
    def product(self) -> str:
        """The ``NetChoice.product`` of the nets that it runs."""
        return "dot" if self.lanes in ("lut", "dsp") else self.lanes


def time_nets(design: Design, nets: tuple[Net, ...], simulator: str = "verilator") -> Arrays:
    """Simulate each net for its cycles a sample and latency. Any mismatch is an error."""
    verilog = convert(AxiShell(Engine(design.config, product=PRODUCTS[design.lanes])), TOP)
    found = simulate(build(verilog.encode(), find_simulator(simulator)), _time, design.config, nets)
    cycles, latency = np.array(found).T
    return {"cycles": cycles, "latency": latency}


def _time(link: SimulatedLink, config: Config, nets: tuple[Net, ...]) -> list[tuple[float, int]]:
    timings = []
    for net in nets:
        shape = net.image.shape
        model = replace(blank_model(shape.width, range(shape.classes)), image=net.image)
        golden = partial(dot_stages, config=config) if net.choice.multiplies else kinds.stages
        x = net.x[: LAYERED_SAMPLES if shape.layers else SAMPLES]
        found = compare(link, model, x, keep_stages=False, reference=golden)
        if found.mismatches:
            raise SimulationFailed(f"a core differs from its model: {found.first_mismatch}")
        timings.append((found.cycles_per_sample, found.latency_cycles))
    return timings


def route(design: Design, folder: Path) -> Arrays:
    product = PRODUCTS[design.lanes]
    # With the clock given, a design that misses it is not built again.
    built = build_board(
        design.config,
        find_board(BOARD),
        DEVICE,
        folder,
        model=None,
        clock_mhz=DEVICE.clock_mhz,
        product=product,
    )
    return routed(built.area, built.fmax_mhz)


def routed(area: Area, fmax_mhz: float | None) -> Arrays:
    figures = asdict(area) | {"fmax_mhz": fmax_mhz}
    return {name: np.array(value) for name, value in figures.items() if value is not None}
