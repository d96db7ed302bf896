"""`make mutate`: plant faults across the core, and count those that the regression catches."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from ni1000.cosim.build import build
from ni1000.cosim.simulators import find_simulator
from ni1000.spec.errors import ToolError
from tests.mutation.mutants import plant
from tests.mutation.scenario import mutant_session
from tests.regression.runs import Run

LEAST_SCORE = 0.95


def failure(run, compiled, number):
    """How the run fails on this mutant, or None if it passes."""
    try:
        run(compiled, mutant_session, number)
    except ToolError:
        raise  # which says nothing of the mutant
    except Exception as error:
        where = [note for note in error.__notes__ if note.startswith("In episode")]
        return " ".join([*where, f"{type(error).__name__}: {error}"]).splitlines()[0][:160]
    return None


def main():
    parser = argparse.ArgumentParser(prog="make mutate ARGS=", description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="mutants (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=2, help="of the faults (default: %(default)s)")
    parser.add_argument("--length", type=int, default=1500, help="episodes (default: %(default)s)")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="run just these mutants")
    parser.add_argument("--jobs", type=int, help="processes (default: one a core)")
    arguments = parser.parse_args()

    run = Run("whole", 0, arguments.length)
    with tempfile.TemporaryDirectory() as folder:
        mutants, verilog = plant(run.options, arguments.count, arguments.seed, Path(folder))
    mutants = [each for each in mutants if each.number in (arguments.only or [each.number])]
    attempt = partial(failure, run, build(verilog, find_simulator("verilator")))
    caught = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(attempt, [0, *(mutant.number for mutant in mutants)])
        if reason := next(results):
            pool.shutdown(cancel_futures=True)
            sys.exit(f"the run fails with no fault planted: {reason}")
        for mutant, reason in zip(mutants, results, strict=True):
            caught += reason is not None
            print(f"caught {mutant}\n    {reason}" if reason else f"SURVIVED {mutant}", flush=True)
    print(f"{caught} of {len(mutants)} mutants caught")
    return int(caught < LEAST_SCORE * len(mutants))


if __name__ == "__main__":
    sys.exit(main())
