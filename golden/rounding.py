"""The ways in which the integer models drop bits. The hardware's blocks have the same names."""

import numpy as np

from ni1000.spec.formats import Format, Integers


def saturate(values: Integers, into: Format) -> Integers:
    return np.clip(values, into.min, into.max)


def narrow(values: Integers, shift: Integers | int, into: Format) -> Integers:
    """Shift right, which rounds towards minus infinity, and then saturate."""
    return saturate(values >> shift, into)
