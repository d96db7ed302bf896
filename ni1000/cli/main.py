"""The ``ni1000`` command."""

import signal
import sys
from collections.abc import Sequence

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    # `kill` and `timeout` get the same cleaning up as Ctrl-C.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from ni1000.cli.parser import make_parser

        arguments = make_parser().parse_args(argv)
        from ni1000.cli.run import run  # --help does without

        return run(arguments)
    except KeyboardInterrupt:
        print("ni1000: error: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, before)
