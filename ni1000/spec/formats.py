"""Number formats, and the look-up tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Format:
    """A fixed-point format of ``bits`` bits. The integer ``n`` stands for ``n / 2**fraction``."""

    bits: int
    signed: bool = False
    fraction: int = 0

    @property
    def min(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def one(self) -> int:
        """The integer that stands for 1.0."""
        return 1 << self.fraction


MIN_BITS = 3
MAX_BITS = 8
DEFAULT_BITS = 5

SIGMOID_INPUT = Format(10, signed=True, fraction=6)
SIGMOID_OUTPUT = Format(8, fraction=8)

# A hidden unit's gain has an exponent and a mantissa: SHIFT brings plus**2 - minus**2 into
# NARROWED, and GAIN multiplies that. The value is first shifted left by PRESHIFT, so that it can
# also be scaled up, which models with few inputs or few bits need.
PRESHIFT = 6
SHIFT = Format(5)
NARROWED = Format(16, signed=True)
GAIN = Format(12, signed=True, fraction=12)
BIAS = Format(15, signed=True, fraction=SIGMOID_INPUT.fraction)

# A layer's activation is a SIGMOID_OUTPUT, whichever function gives it. The next layer takes its
# distance from ACTIVATION_MIDDLE. The rectifier starts a third of the way below that, as the
# lanes' values are signed and a city block product needs both signs.
ACTIVATION_MIDDLE = SIGMOID_OUTPUT.one // 2
RECTIFIER_FLOOR = 88
RECTIFIER_SHIFT = SIGMOID_INPUT.bits - SIGMOID_OUTPUT.bits
MEAN_SHIFT = Format(4)
MEAN = Format(SIGMOID_OUTPUT.bits, signed=True)  # counted from ACTIVATION_MIDDLE

OUTPUT_WEIGHT = Format(8, signed=True)
OUTPUT_BIAS = Format(24, signed=True)
SCORE_SHIFT = Format(4)
MARGIN = Format(32)

RADIUS = Format(22)
VECTOR_COUNT = Format(16)
# A decay has a mantissa, DECAY, for each prototype, and one exponent, a SHIFT, for the model.
DECAY = Format(12)
KERNEL_INPUT = Format(11, signed=True, fraction=5)  # t in 2**-t; it is never negative
KERNEL_OUTPUT = Format(16, fraction=16)
DENSITY = Format(32, fraction=KERNEL_OUTPUT.fraction)


def largest_value(bits: int) -> int:
    """The largest magnitude of a weight or an input. The range is symmetric: 5 bits hold +-15."""
    return (1 << bits - 1) - 1


def sigmoid_table() -> Integers:
    """The sigmoid of every ``SIGMOID_INPUT``, from the most negative up, rounded to nearest."""
    z = np.arange(SIGMOID_INPUT.min, SIGMOID_INPUT.max + 1) / SIGMOID_INPUT.one
    exact = SIGMOID_OUTPUT.one / (1 + np.exp(-z))
    return np.minimum(np.rint(exact), SIGMOID_OUTPUT.max).astype(np.int64)


def kernel_table() -> Integers:
    """``2**-t`` for each ``KERNEL_INPUT`` below one, rounded to nearest. A shift does the rest."""
    exact = KERNEL_OUTPUT.one * 2.0 ** (-np.arange(KERNEL_INPUT.one) / KERNEL_INPUT.one)
    return np.minimum(np.rint(exact), KERNEL_OUTPUT.max).astype(np.int64)
