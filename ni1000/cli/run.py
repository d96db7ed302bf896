"""Runs a subcommand, and turns each expected failure into one line and an exit status.

Any other exception is a bug, which ``main`` reports.
"""

import io
import sys
from argparse import Namespace

from ni1000.cli.commands import COMMANDS
from ni1000.cli.notes import printing_notes
from ni1000.cli.output import Exit, fail
from ni1000.cosim.errors import SimulationFailed
from ni1000.firmware.errors import DriverError, LinkError
from ni1000.spec.errors import InputError, ToolError
from ni1000.support.standard_output import named_standard_output


def run(arguments: Namespace) -> Exit:
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a label's letters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with printing_notes(), named_standard_output():
            status = COMMANDS[arguments.command](arguments)
    except BrokenPipeError:  # the reader, such as `head`, closed standard output
        return Exit.BROKEN_PIPE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return fail(f"{where}{error.strerror or error}", Exit.BAD_INPUT)
    except InputError as error:
        return fail(str(error), Exit.BAD_INPUT)
    except MemoryError as error:
        return fail(f"out of memory: {error}", Exit.BAD_INPUT)
    except (LinkError, ToolError) as error:
        # In a simulation the link cannot fail, so its errors are the core's own.
        simulated = isinstance(error, LinkError) and arguments.command != "predict"
        return fail(str(error), Exit.CORE_FAILED if simulated else Exit.TOOL_FAILED)
    except (DriverError, SimulationFailed) as error:
        return fail(str(error), Exit.CORE_FAILED)
    return status
