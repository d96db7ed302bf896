"""Scaling in integers, from a sensor's raw values to the core's scale.

These are part of the model file's format: a change here needs a new format version.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.mixtures import FRACTION, REACH
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.front_end import LINEAR, LOG, MAX_KNEE, RAW
from ni1000.spec.words import check_field

RAW_MIN, RAW_MAX = RAW.min, RAW.max
LOG_FRACTION = LOG.fraction
# With these, a product is of 16 by 16 bits, and its sum with the bias fits 32.
LIMITS = {
    "centre": (RAW_MIN, RAW_MAX),
    "knee": (LINEAR, MAX_KNEE),
    "gain": (0, RAW_MAX),
    "bias": (-(1 << 30), 1 << 30),
    "shift": (0, 31),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling:
    """``fine = clip((value * gain + bias) >> shift)``, which is an input in 256ths.

    The value is the raw one, or with a ``knee``, ``compress(raw - centre, knee)``. Raw values have
    the features on their last axis.
    """

    centre: Integers
    knee: Integers
    gain: Integers
    bias: Integers
    shift: Integers

    def __len__(self) -> int:
        return len(self.gain)

    def check(self, features: int) -> None:
        for name, limits in LIMITS.items():
            check_field(f"raw_{name}", getattr(self, name), (features,), *limits)

    def fine(self, raw: Integers, bits: int) -> Integers:
        value, limit = raw.astype(np.int64), REACH * largest_value(bits) << FRACTION
        if (bent := self.knee != LINEAR).any():
            value[..., bent] = compress(value[..., bent] - self.centre[bent], self.knee[bent])
        shifted = (value * self.gain + self.bias) >> self.shift.astype(np.int64)
        return np.clip(shifted, -limit, limit)

    def unrounded(self, raw: NDArray[Any]) -> Floats:
        """The inputs, with no rounding or clipping."""
        value = raw.astype(np.float64)
        if (bent := self.knee != LINEAR).any():
            u = (value[..., bent] - self.centre[bent]) / 2.0 ** self.knee[bent]
            value[..., bent] = signed_log(u) * (1 << LOG_FRACTION)
        return (value * self.gain + self.bias) / 2.0 ** (self.shift + FRACTION)


def to_raw(values: Floats) -> Integers:
    """The nearest 16-bit integers, with ties to even."""
    return np.clip(np.rint(values), RAW_MIN, RAW_MAX).astype(np.int16)


def to_inputs(fine: Integers, bits: int) -> Integers:
    """The nearest inputs, with ties upward."""
    limit = largest_value(bits)
    return np.clip((fine + (1 << FRACTION - 1)) >> FRACTION, -limit, limit).astype(np.int8)


def compress(difference: Integers, knee: Integers) -> Integers:
    """``signed_log(difference / 2**knee)`` in 1024ths, rounded towards zero."""
    size = np.abs(difference) + (1 << knee.astype(np.int64))
    top = np.frexp(size)[1] - 1  # the place of the highest 1
    return np.sign(difference) * (
        ((top - knee - 1) << LOG_FRACTION) + (size << LOG_FRACTION >> top)
    )


def signed_log(u: Floats) -> Floats:
    """``sign(u) * log2(1 + |u|)``.

    The logarithm is interpolated linearly between powers of two, so it is the same on every
    machine, and needs only a shifter in hardware.
    """
    fraction, exponent = np.frexp(1 + np.abs(u))
    return np.copysign(2 * fraction + (exponent - 2), u)
