"""Further inputs for a narrow table, made from its columns by adding and shifting.

These are part of the model file's format: a change here needs a new format version.
"""

from dataclasses import dataclass, field

import numpy as np

from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.front_end import FINE_FRACTION, FINE_REACH, TERMS
from ni1000.spec.words import check_field

MAX_INPUTS = 128  # of a model with mixtures: the C driver keeps its columns on the stack
FRACTION, REACH = FINE_FRACTION, FINE_REACH
MAX_SHIFT = 15
MAX_BIAS = 1 << 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Mixtures:
    """Each mixture is one more input: ``clip((bias + the sum of its terms) >> shift)``.

    A term of ``n`` adds the n-th column, counted from 1, ``-n`` subtracts it, and 0 does nothing.
    """

    terms: Integers = field(default_factory=lambda: np.zeros((0, TERMS), np.int64))
    bias: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    shift: Integers = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.terms)

    def check(self, columns: int) -> None:
        check_field("mixture_terms", self.terms, (len(self), TERMS), -columns, columns)
        check_field("mixture_bias", self.bias, (len(self),), -MAX_BIAS, MAX_BIAS)
        check_field("mixture_shift", self.shift, (len(self),), 0, MAX_SHIFT)
        if len(self) and columns + len(self) > MAX_INPUTS:
            raise InputError(f"a model with mixtures has at most {MAX_INPUTS} inputs")

    def unrounded(self, scaled: Floats, bits: int) -> Floats:
        """What the inputs would be with no rounding or clipping of their own."""
        # Rounding down takes off half a step, on average.
        return (totals(to_fine(scaled, bits), self.terms) + self.bias) / 2.0**self.shift - 0.5

    def apply(self, fine: Integers, bits: int) -> Integers:
        limit = largest_value(bits)
        mixed = (totals(fine, self.terms) + self.bias) >> self.shift.astype(np.int64)
        return np.clip(mixed, -limit, limit).astype(np.int8)


def to_fine(scaled: Floats, bits: int) -> Integers:
    """Columns on the core's scale, with the fraction bits that mixing keeps."""
    limit = REACH * largest_value(bits)
    return np.rint(np.clip(scaled, -limit, limit) * (1 << FRACTION)).astype(np.int32)


def totals(fine: Integers, terms: Integers) -> Integers:
    """The sum of each row of ``terms``."""
    terms = terms.astype(np.int32)
    return sum(
        (fine[:, np.abs(term) - 1] * np.sign(term) for term in terms.T), np.zeros(1, np.int64)
    )
