"""How a user's own net has its inputs scaled: a formula such as ``(x / 255 - 0.13) / 0.31``."""

import ast
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ni1000.spec.arguments import refusal, shown
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats

EXAMPLES = "such as 'x/255' or '(x/255 - 0.13) / 0.31'"

Statistics = Mapping[str, Callable[[], Floats]]  # by name; each gives a value for each channel


class Line(NamedTuple):
    """``slope * x + intercept``. Each is one number, or one for each channel."""

    slope: Floats
    intercept: Floats


def read_formula(name: str, text: Any, channels: int, statistics: Statistics) -> Line:
    """A value for each channel. ``name`` is the option's, for messages. No code is run."""
    if not isinstance(text, str):
        raise refusal(name, text, f"a formula in x, {EXAMPLES}")
    try:
        plain = " ".join(text.lower().replace("\u2212", "-").replace("\u00d7", "*").split())
        with np.errstate(all="ignore"):
            line = _line(ast.parse(plain, mode="eval").body, channels, statistics)
        if not np.any(line.slope):
            raise InputError(f"it does not depend on x: write it in full, {EXAMPLES}")
        if not all(np.isfinite(part).all() for part in line):
            raise InputError("it divides by zero, or has too large a number")
    except InputError as error:
        raise InputError(f"{name} is {shown(text)}, but {error}") from error
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        raise refusal(name, text, f"a formula in x, {EXAMPLES}") from error
    return Line(*(np.broadcast_to(part, channels) for part in line))


def _line(node: ast.expr, channels: int, statistics: Statistics) -> Line:
    zero = np.zeros(1)

    def of(part: ast.expr) -> Line:
        return _line(part, channels, statistics)

    match node:
        case ast.Name("x"):
            return Line(zero + 1, zero)
        case ast.Name(name) if name in statistics:
            return Line(zero, statistics[name]())
        case ast.Constant(int(number) | float(number)):
            return Line(zero, zero + float(number))
        case ast.List(parts):
            if len(parts) not in (1, channels):
                raise InputError(f"a list has {len(parts)} numbers, for {channels} in a sample")
            items = [of(part) for part in parts]
            if any(item.slope.any() or item.intercept.size > 1 for item in items):
                raise InputError("a list must hold only numbers")
            return Line(zero, np.concatenate([item.intercept for item in items]))
        case ast.UnaryOp(ast.USub(), operand):
            return Line(*(-part for part in of(operand)))
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as operator, right):
            return _combined(of(left), operator, of(right))
        case ast.Tuple():
            raise InputError("a decimal needs a point, and a list needs [ ]")
    raise InputError(f"it may have only {', '.join(['x', *statistics])}, numbers, lists, + - * /")


def _combined(left: Line, operator: ast.operator, right: Line) -> Line:
    if isinstance(operator, ast.Add | ast.Sub):
        sign = 1 if isinstance(operator, ast.Add) else -1
        return Line(left.slope + sign * right.slope, left.intercept + sign * right.intercept)
    if isinstance(operator, ast.Mult) and not left.slope.any():
        left, right = right, left
    if right.slope.any():
        raise InputError("it must be a straight line in x")
    factor = right.intercept if isinstance(operator, ast.Mult) else 1 / right.intercept
    return Line(left.slope * factor, left.intercept * factor)
