"""Shortening and escaping users' text for a one-line message."""

from collections.abc import Sequence


def some(names: Sequence[str]) -> str:
    """The first three names, quoted and cut short."""
    return ", ".join(repr(name[:60]) for name in names[:3]) + (", ..." if len(names) > 3 else "")


def one_line(text: str) -> str:
    """Text with its line breaks and terminal controls spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
