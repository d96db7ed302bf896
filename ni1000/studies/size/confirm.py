"""Checks the search's choice with the real tools: synthesis, routing and co-simulation."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import joblib

from ni1000.cosim.cosimulate import cosimulate
from ni1000.cosim.errors import SimulationFailed
from ni1000.flow import area
from ni1000.flow.build import Built, build_core
from ni1000.studies.size.recipes import Data, quietly
from ni1000.studies.size.search import Candidate

log = logging.getLogger(__name__)

SAMPLES = 200  # to co-simulate
LONGEST_RUN = 1_000_000  # in cycles, unless that is fewer than FEWEST_SAMPLES
FEWEST_SAMPLES = 8


@dataclass(frozen=True)
class Confirmed:
    candidate: Candidate
    built: Built
    cycles: int  # the latency, simulated
    samples: int  # that were co-simulated, with no mismatch

    @property
    def clock_mhz(self) -> float:
        """The planned clock, or the routed Fmax rounded down to a whole MHz if that is lower."""
        return min(self.candidate.target.clock_mhz, (self.built.fmax_mhz or 1e9) // 1)

    @property
    def latency_us(self) -> float:
        return self.cycles / self.clock_mhz

    @property
    def is_met(self) -> bool:
        return self.candidate.is_accurate and self.latency_us <= self.candidate.target.latency_us


def synthesise(candidates: list[Candidate], folder: Path) -> dict[Candidate, Built]:
    """The candidates that fit the device, with their areas. They are built side by side."""
    log.info("Synthesising the best %d", len(candidates))
    built = joblib.Parallel()(
        joblib.delayed(_build)(each, folder / str(n), False) for n, each in enumerate(candidates)
    )
    pairs = zip(candidates, built, strict=True)
    return {each: made for each, made in pairs if not area.excess(made.area, each.target.device)}


def route(candidate: Candidate, folder: Path) -> Built:
    return replace(_build(candidate, folder, True), netlist=None)


def simulate(candidate: Candidate, built: Built, data: Data) -> Confirmed:
    model, core = candidate.model, candidate.core
    count = min(max(LONGEST_RUN // core.cycles, FEWEST_SAMPLES), SAMPLES)
    with quietly():
        samples = model.windows(data.samples) if model.window_size else data.samples
        x = model.encode(samples[:: max(len(samples) // count, 1)][:count])
    found = cosimulate(model, x, core.config, built_in=True)
    if found.mismatches:
        raise SimulationFailed(f"the core differs from the model: {found.first_mismatch}")
    return Confirmed(candidate, built, found.latency_cycles, len(x))


def _build(candidate: Candidate, folder: Path, routed: bool) -> Built:
    config, device = candidate.core.config, candidate.target.device
    return build_core(config, device, folder, model=candidate.model, routed=routed)
