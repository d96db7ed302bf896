"""The command line. ``ni1000 --help`` needs only this, so it imports nothing slow."""

import argparse
import os
from importlib.metadata import version
from typing import Any, NoReturn

SUMMARIES = {
    "demo": "train on bundled digits, write Verilog and co-simulate it",
    "train": "train a model: a City Block MLP or prototypes, with or without layers",
    "threshold": "change an MLP's reject threshold, or an anomaly detector's radius",
    "info": "show a model's shape, memory and cycles, and the presets that hold it",
    "eval": "score the integer model on labelled data",
    "predict": "classify with the integer model or a board, as CSV",
    "verilog": "write the core as Verilog, with a datasheet and a C driver",
    "build": "make a board's bitstream, or report the core's area",
    "cosim": "check the Verilog against the integer model, bit for bit",
    "size": "find the smallest model and core that meet an accuracy and a latency",
    "paper": "rerun the paper's experiments (a study: its output may change)",
    "paper-data": "convert downloads of MNIST, EMNIST and ORL into data sets for paper and bench",
    "bench": "compare the core with multipliers, da4ml and a CPU (a study: its output may change)",
}


class Parser(argparse.ArgumentParser):
    """Adds a command's arguments only when that command is chosen, as their imports are slow."""

    command: str | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for argument in args or ():
            if not _is_system_text(argument):
                self.error(f"{argument!r} holds a character that no argument or path may have")
        if self.command:
            from ni1000.cli.arguments import ARGUMENTS

            ARGUMENTS[self.command](self)
            self.add_argument("--json", action="store_true", help="print one JSON object")
            self.command = None
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        from ni1000.cli.output import Exit, fail

        self.exit(fail(f"{message} (see {self.prog} --help)", Exit.BAD_INPUT))


def _is_system_text(text: str) -> bool:
    """Whether a shell could have passed this. A caller in Python can pass any string."""
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False


def make_parser() -> Parser:
    # Without abbreviations, a new option can never break a script.
    parser = Parser(prog="ni1000", description="A classifier core for FPGAs.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"ni1000 {version('ni1000')}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in SUMMARIES.items():
        command = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.command = name
    return parser
