"""`make regress`: many runs, and their coverage. With --core, one run.

Each run that passes is kept in the cache until the code changes. So the same command goes on from
where it was stopped.
"""

import argparse
import os
import pickle
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from ni1000.cosim.cache import cached, content_key
from tests.regression import lines
from tests.regression.cores import CORES, EPISODE_NAMES, WHOLE, verilog_of
from tests.regression.coverage import BINS, RECOVERIES
from tests.regression.runs import Run, code_key

LEAST_MALFORMED = 100_000
LEAST_RESETS = 10_000
LEAST_LINES = 0.95


def plan(seed):
    """The longest runs first. Any 15 random cores in a row have every width and set of modes."""
    first = 120 * seed
    for core, runs, length in (("whole", 2, 1200), ("every", 1, 900), ("others", 1, 600)):
        yield from (Run(core, first + n, length) for n in range(runs))
    for core, runs in (("every", 3), ("layered", 2), ("others", 1)):
        yield from (Run(core, first + 10 + n, 1400, storm=True) for n in range(runs))
    for core, runs in (("whole", 3), ("tiny", 2), ("small", 1)):
        yield from (Run(core, first + 10 + n, 1800, storm=True) for n in range(runs))
    yield from (Run(core, first + 1, 800, storm=True) for core in ("wide", "wishbone"))
    yield from (Run(core, first, 250) for core in ("deep", "layered"))
    for core, runs in (("random-layered", 4), ("random-wide", 7), ("sensor", 4)):
        yield from (Run(core, first + n, 250, storm=n % 2 == 0) for n in range(runs))
    yield from (Run("no-host", first + n, 40) for n in range(6))
    yield from (Run("random", first + n, 20, "icarus") for n in range(15))
    yield from (Run(core, first + 6, 15, "icarus") for core in ("sensor", "no-host"))


def attempt(key, run):
    """The run's record and line counts, or else None and what went wrong."""

    def make(folder):
        path = folder / "coverage.dat" if run.core == "whole" and not run.storm else None
        record = run(coverage=path)
        counts = lines.read_counts(path) if path else Counter()
        (folder / "record").write_bytes(pickle.dumps((record, counts)))

    try:
        folder = cached(f"regression/{content_key(key, run)}", make)
    except Exception as error:
        return None, "".join(traceback.format_exception_only(error))
    return pickle.loads((folder / "record").read_bytes())


def summarise(records, raw):
    """Print the totals, and return whether each is enough."""
    counts, hits = lines.of_logic(raw, verilog_of(WHOLE)), Counter()
    for name, group in records.items():
        own = sum((record.hits for record in group), Counter())
        recovered = (f"{own['recovered', kind]} {kind}" for kind in RECOVERIES)
        episodes = sum(record.episodes.total() for record in group)
        print(f"{name}: {len(group)} runs, {episodes} episodes, {', '.join(recovered)}")
        hits += own
    malformed, hard = hits["recovered", "malformed"], hits["recovered", "hard reset"]
    resets = hard + hits["recovered", "soft reset"]
    unhit, unrun = sorted(BINS - set(hits), key=str), lines.missed(counts, verilog_of(WHOLE))
    print(*(f"bin not hit: {name}" for name in unhit), sep="\n")
    print(*(f"not run: {point}" for point in unrun), sep="\n")
    print(f"{malformed} malformed packets recovered from")
    print(f"{resets} resets recovered from, {hard} of them hard")
    print(f"{len(BINS) - len(unhit)} of {len(BINS)} functional bins hit")
    print(f"{len(counts) - len(unrun)} of {len(counts)} line coverage points run")
    print(f"{sum(map(bool, raw.values()))} of {len(raw)} with Yosys's empty ifs")
    is_long = malformed >= LEAST_MALFORMED and resets >= LEAST_RESETS
    return is_long and not unhit and len(unrun) <= (1 - LEAST_LINES) * len(counts)


def main():
    parser = argparse.ArgumentParser(prog="make regress ARGS=", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")
    parser.add_argument("--core", choices=CORES, help="make one run, on this core")
    parser.add_argument("--length", type=int, default=100, help="its episodes")
    parser.add_argument("--sim", choices=["verilator", "icarus"], default="verilator")
    parser.add_argument("--storm", action="store_true", help="mostly malformed packets and resets")
    parser.add_argument("--episode", choices=EPISODE_NAMES, metavar="NAME", help="only this one")
    parser.add_argument("--jobs", type=int, help="processes (default: one a core)")
    given = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the simulators' idle threads would take the cores
    settings = given.seed, given.length, given.sim, given.storm, given.episode
    one = given.core and [Run(given.core, *settings)]
    runs, failures, records, counts = one or list(plan(given.seed)), 0, {}, Counter()
    with ProcessPoolExecutor(given.jobs) as pool:
        results = pool.map(partial(attempt, code_key()), runs)
        for run, (record, more) in zip(runs, results, strict=True):
            print(f"passed {run}" if record else f"FAILED {run}\n{more}", flush=True)
            failures += not record
            if record:
                records.setdefault(run.core, []).append(record)
                counts.update(more)
    is_enough = one or summarise(records, counts)
    print(f"{len(runs) - failures} of {len(runs)} runs passed")
    return int(bool(failures) or not is_enough)


if __name__ == "__main__":
    sys.exit(main())
