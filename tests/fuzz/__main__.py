"""The long run: `make fuzz`."""

import argparse
import resource
import secrets
import sys
import time
import traceback
from collections import Counter
from itertools import count, islice

from tests.fuzz.cases import TARGETS, CannotRun, CaseFailed, run_case

MOST_BYTES = 4 << 30


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; the default is all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="default: new")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=120, help="for each target; default: 120")
    length.add_argument("--cases", type=int, help="for each target")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    print(f"seed {arguments.seed}", flush=True)
    return int(sum(fuzz(target, arguments) for target in arguments.targets or TARGETS) > 0)


def fuzz(target: str, arguments: argparse.Namespace) -> int:
    """The number of cases that fail. It shows the first that fails in each place."""
    # An input that asks for all the memory then fails as a case, and does not stall the machine.
    # The sanitizer reserves terabytes, so the targets in C cannot have the limit.
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if hard == resource.RLIM_INFINITY:
        most = hard if target.startswith("c_") else MOST_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    outcomes, places, end = Counter[str](), set(), time.monotonic() + arguments.seconds
    for number in islice(count(arguments.first), arguments.cases):
        if arguments.cases is None and time.monotonic() > end:
            break
        try:
            outcomes[run_case(target, arguments.seed, number)] += 1
        except CannotRun as reason:
            print(f"{target}: skipped, as {reason}")
            return 0
        except CaseFailed as failure:
            outcomes["FAILED"] += 1
            cause = failure.__cause__
            assert cause is not None
            frames = traceback.extract_tb(cause.__traceback__)
            if (
                place := (type(cause), frames[-1].filename, frames[-1].lineno, str(cause)[:12])
            ) not in places:
                places.add(place)
                print(
                    "".join(traceback.format_exception(cause, limit=-6, chain=False)),
                    failure,
                    "\n",
                    sep="",
                )
    shares = ", ".join(f"{each:,} {name}" for name, each in outcomes.most_common())
    print(f"{target}: {outcomes.total():,} cases: {shares}", flush=True)
    return outcomes["FAILED"]


if __name__ == "__main__":
    sys.exit(main())
