"""Rotators and masks, for runs of values that begin anywhere in a row."""

from collections.abc import Sequence

from amaranth import Cat, Mux, Value


def rotated(items: Sequence[Value], places: Value) -> list[Value]:
    """Item ``n`` moves to place ``n + places``, modulo their number, which is a power of two."""
    result = list(items)
    for level in range((len(result) - 1).bit_length()):
        moved = result[-(1 << level) :] + result[: -(1 << level)]
        result = [Mux(places[level], new, old) for new, old in zip(moved, result, strict=True)]
    return result


def up_to(last: Value, count: int) -> Value:
    """A mask of ``count`` bits, in which bits 0 to ``last`` are set."""
    return Cat(last.matches(*range(n, 1 << len(last))) for n in range(count))
