"""The ``ni1000`` command."""

from collections.abc import Sequence

from ni1000.cli.parser import make_parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    from ni1000.cli.run import run  # --help does without

    return run(arguments)
