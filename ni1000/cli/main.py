"""The ``ni1000`` command."""

import signal
import sys
import traceback
from collections.abc import Sequence

# These are not in ``output.Exit``, because importing that module may be what fails.
BAD_INPUT = 2
NOT_INSTALLED = 3
BUG = 70  # EX_SOFTWARE in sysexits.h
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    # `kill` and `timeout` get the same cleaning up as Ctrl-C.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from ni1000.cli.parser import make_parser
        from ni1000.support.standard_output import named_standard_output

        try:
            with named_standard_output():
                arguments = make_parser().parse_args(argv)
        except OSError as error:  # --help could not be written
            print(f"ni1000: error: {error.filename}: {error.strerror}", file=sys.stderr)
            return BAD_INPUT
        from ni1000.cli.run import run  # slow to import, and --help does not need it

        return run(arguments)
    except KeyboardInterrupt:
        print("ni1000: error: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:  # ``run`` has handled every other failure that we expect
        if package := _missing_package(error):
            print(f"ni1000: error: the Python package {package} is not installed", file=sys.stderr)
            return NOT_INSTALLED
        traceback.print_exc()
        print(
            "ni1000: error: this is a bug in ni1000; please report it with the traceback above",
            file=sys.stderr,
        )
        return BUG
    finally:
        signal.signal(signal.SIGTERM, before)


def _missing_package(error: Exception) -> str | None:
    """A dependency that is absent, as after ``pip install --no-deps``. That is not our bug."""
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    return name if name and "." not in name and name != "ni1000" else None
