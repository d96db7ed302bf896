"""The whole of ``ni1000 size``: search, choose, confirm and write."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ni1000.cosim.simulators import find_simulator
from ni1000.flow import figures, tools
from ni1000.flow.build import RETRY_SHARE, WORK, Built
from ni1000.golden.model_file import save_model
from ni1000.golden.train.heads import MAX_SEED
from ni1000.spec.arguments import as_integer
from ni1000.spec.errors import InputError
from ni1000.studies.size import confirm, report
from ni1000.studies.size.recipes import Data, ladders
from ni1000.studies.size.scores import MOST_SEEDS
from ni1000.studies.size.search import Candidate, Search, Target
from ni1000.studies.spread import Store, code_version, workers

log = logging.getLogger(__name__)

FILES = {
    "model": "model.npz",
    "preset": "preset.toml",
    "report": "report.md",
    "table": "trade-offs.csv",
    "plot": "trade-offs.svg",
}
FINALISTS = 3  # the area model's error is larger than the gaps between the best few
ROUNDS = 3  # the most groups of finalists to synthesise, and the most clocks to plan for


def run_size(
    data: Data, target: Target, folder: Path, seed: int, jobs: int | None, cluster: str | None
) -> dict[str, Any]:
    """Do whatever ``folder`` does not hold yet, write ``FILES`` there, and return the results."""
    seed = as_integer("seed", seed, 0, MAX_SEED - MOST_SEEDS)
    target = replace(target, device=target.device.for_goal("area"))
    plain, layered = ladders(data)
    # The tools are the likeliest to fail, so they are looked for before the long work.
    tools.require("yosys", *target.device.family.tools)
    find_simulator("verilator")
    store = Store(folder / "runs", code_version())
    for attempt in range(1, ROUNDS + 1):
        with workers(jobs, cluster):
            tried = Search(data, target, seed, store).run(plain, layered)
        with workers(jobs, None):
            best, built = _smallest_that_fits(ranked(tried), target, folder / WORK)
        if best.is_in_time:
            built = confirm.route(best, folder / WORK / "0")
        fmax = built.fmax_mhz or target.clock_mhz
        is_late = best.is_in_time and best.core.cycles > target.latency_us * (fmax // 1)
        if not is_late or fmax >= target.clock_mhz or attempt == ROUNDS:
            break
        slower = replace(target.device, clock_mhz=RETRY_SHARE * fmax // 1)
        note = "Note: the core reaches %.1f of %g MHz, which is too slow; planning for %g MHz"
        log.warning(note, fmax, target.clock_mhz, slower.clock_mhz)
        target = replace(target, device=slower)
    choice = confirm.simulate(best, built, data)

    paths = {name: folder / file for name, file in FILES.items()}
    save_model(best.model, paths["model"])
    figures.record(folder, best.core.config, best.model, target.device, built, "area")
    report.write(choice, tried, seed, paths)
    report.explain(choice, tried)
    return report.results(choice, tried) | {name: str(path) for name, path in paths.items()}


def ranked(tried: list[Candidate]) -> list[list[Candidate]]:
    """The candidates from the best on, in groups between which only synthesis can choose.

    Small cores are best only among those whose accuracy is beyond chance. After those come the
    most accurate that may meet the target, and then the nearest that miss it.
    """
    meeting = [each for each in tried if each.is_in_time and each.is_accurate]
    sure = [each for each in meeting if each.is_surely_accurate]
    doubtful = sorted((e for e in meeting if e not in sure), key=lambda each: -each.score.accuracy)
    missing = sorted((e for e in tried if e not in meeting), key=lambda each: each.shortfall)
    groups = [sure[n : n + FINALISTS] for n in range(0, len(sure), FINALISTS)]
    return groups + [[each] for each in doubtful + missing]


def _smallest_that_fits(
    groups: list[list[Candidate]], target: Target, folder: Path
) -> tuple[Candidate, Built]:
    for group in groups[:ROUNDS]:
        if built := confirm.synthesise(group, folder):
            return min(built.items(), key=lambda pair: pair[1].area.luts)
        log.warning("Note: none of those fits the %s, so the next are tried", target.device.title)
    what = "no core that was synthesised" if groups else "no core for these data"
    raise InputError(f"{what} fits the {target.device.title}: choose a larger --device")
