"""`make mutate`: plant faults across the core, and count those that the regression catches."""

import argparse
import os
import sys
from collections import Counter

from ni1000.cosim.build import build
from ni1000.cosim.cache import cache_root, content_key
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from tests.mutation import trials
from tests.mutation.idle import Netlist, is_idle
from tests.mutation.mutants import plant
from tests.mutation.screen import Difference, differences, with_recorder
from tests.regression.cores import CORES, EPISODE_NAMES, verilog_of
from tests.regression.runs import Run, code_key

LEAST_SCORE = 0.97
# A mutant that differs from the sound core may yet pass, such as one that is a cycle later where
# no time is promised. It counts as a survivor once it has passed so many episodes.
MOST_EPISODES = {Difference.NONE: 0, Difference.HANDSHAKE: 300, Difference.DATA: 1500}


def plan(core, episodes, only=None):
    """Short runs first, as most mutants fail early in any run."""
    runs, total = [], 0
    while total < episodes:
        length = min(4 + total // 8, 100, episodes - total)
        runs.append(Run(core, len(runs), length, episode=only))
        total += length
    return runs


def traces_of(core, runs, ports):
    """Each run's trace on the sound core, which is kept until the code changes."""
    folder, key = cache_root() / "traces", code_key()
    paths = {run: folder / content_key(key, run, ports) for run in runs}
    if new := {run: path for run, path in paths.items() if not path.exists()}:
        folder.mkdir(parents=True, exist_ok=True)
        compiled = build(with_recorder(verilog_of(core), ports), find_simulator("verilator"))
        for run, reason in zip(new, simulate(compiled, trials.record, core, new), strict=True):
            if reason:
                sys.exit(f"{run} fails with no fault planted: {reason}")
    return paths


def survivors(core, planted, mutants, runs):
    """Those that pass every run. Each is paired with whether its ports ever differed."""
    compiled = build(planted.verilog, find_simulator("verilator"))
    left, passed = {each.number: each for each in mutants}, Counter()
    for run, trace in traces_of(core, runs, planted.ports).items():
        found = differences(planted.tables, trace, list(left))
        if not (numbers := [n for n in left if passed[n] < MOST_EPISODES[found[n]]]):
            continue
        sound, *reasons = simulate(compiled, trials.failures, core, run, [0, *numbers])
        if sound:
            sys.exit(f"{run} fails with no fault chosen: {sound}")
        for number, reason in zip(numbers, reasons, strict=True):
            passed[number] += run.length
            if reason:
                print(f"caught {left.pop(number)}\n    seed {run.seed}: {reason}", flush=True)
    return [(mutant, number in passed) for number, mutant in left.items()]


def main():
    parser = argparse.ArgumentParser(prog="make mutate ARGS=", description=__doc__)
    parser.add_argument("--core", choices=["every", "others", "whole"], default="every")
    parser.add_argument("--count", type=int, default=1060, help="mutants (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=20261231, help="(default: %(default)s)")
    parser.add_argument("--length", type=int, default=4000, help="episodes (default: %(default)s)")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="run just these mutants")
    parser.add_argument("--episode", choices=EPISODE_NAMES, metavar="NAME", help="only this one")
    given = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a copy of a process has none of its threads

    core = CORES[given.core](0)
    planted = plant(core, given.count, given.seed)
    mutants = [each for each in planted.mutants if each.number in (given.only or [each.number])]
    left = survivors(core, planted, mutants, plan(given.core, given.length, given.episode))
    caught, idle, netlist = len(mutants) - len(left), 0, Netlist(planted.tables)
    for mutant, differs in left:
        idle += (is_proved := not differs and is_idle(netlist, mutant.number))
        print("idle" if is_proved else "SURVIVED", mutant, *["(its ports differ)"] * differs)
    print(f"{len(mutants)} drawn, of which {idle} are proved to change nothing")
    print(f"{caught} of {len(mutants) - idle} mutants caught")
    return int(caught < LEAST_SCORE * (len(mutants) - idle))


if __name__ == "__main__":
    sys.exit(main())
