"""Turning a scaling that was fitted in floating point into one that needs only integers."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.mixtures import FRACTION, REACH
from ni1000.golden.front_end.scaling import LIMITS, LINEAR, LOG_FRACTION, RAW_MAX, RAW_MIN, Scaling
from ni1000.spec.formats import Floats, largest_value

LEAST_KNEE = 4  # with fewer raw steps below its knee, a column's ordinary values would blur
MOST_SLOPE = RAW_MAX >> FRACTION  # input steps for each raw step


class Column(NamedTuple):
    """The host's map to raw values, and the rest of the scaling, still in floating point."""

    zero: float  # the feature's value whose raw value is 0
    steps: float  # raw steps in one unit of the feature
    origin: float  # the raw value, or its logarithm, that scales to 0
    slope: float  # input steps for each step of that
    centre: int = 0
    knee: int = LINEAR
    on_host: bool = False  # whether the host must compress it, as 16 bits cannot hold its tail


def in_integers(real: FrontEnd, values: Floats, bits: int) -> FrontEnd:
    """The same front end of a table, to within rounding. ``values`` are its training features."""
    columns = [_column(real, n, own, bits) for n, own in enumerate(values.T)]
    kept = np.array([each.on_host for each in columns])
    return replace(
        real,
        offset=np.array([each.zero for each in columns], float),
        scale=np.array([each.steps for each in columns], float),
        centre=real.centre * kept if kept.any() else np.zeros(0),
        squeeze=real.squeeze * kept if kept.any() else np.zeros(0),
        scaling=scaling_of(columns),
    )


def scaling_of(columns: list[Column]) -> Scaling:
    _, _, origin, slope, centre, knee, _ = map(np.array, zip(*columns, strict=True))
    unit = np.where(knee == LINEAR, 1, 1 << LOG_FRACTION)
    factor = np.minimum(slope * (1 << FRACTION) / unit, RAW_MAX)
    shift = np.log2(RAW_MAX / np.where(factor > 0, factor, RAW_MAX)).astype(np.int64)
    shift = shift.clip(*LIMITS["shift"])
    gain = np.rint(factor * 2.0**shift).astype(np.int64)
    bias = np.rint(-origin * unit * gain).clip(*LIMITS["bias"]).astype(np.int64)
    return Scaling(centre=centre, knee=knee, gain=gain, bias=bias, shift=shift)


def zero_of_counts(values: Floats) -> int | None:
    """For whole numbers that fit 16 bits, as a sensor's do, what makes them signed: 0 or 32768."""
    low, high = values.min(), values.max()
    zero = 0 if high <= RAW_MAX else -RAW_MIN
    fits = low - zero >= RAW_MIN and high - zero <= RAW_MAX and low < high
    return zero if fits and np.array_equal(values, np.rint(values)) else None


def finest_map(middle: float, reach: float) -> tuple[float, float]:
    """The ``zero`` and the ``steps``, a power of two, that fit ``middle +- reach`` in 16 bits."""
    steps = 2.0 ** min(math.floor(math.log2((RAW_MAX - 1) / reach)), 600)
    return float(np.rint(middle * steps) / steps), steps


def _column(real: FrontEnd, n: int, values: Floats, bits: int) -> Column:
    offset, scale, limit = float(real.offset[n]), float(real.scale[n]), largest_value(bits)
    counts = zero_of_counts(values)
    if not scale:
        return Column(0.0, 1.0, 0.0, 0.0)
    if squeeze := float(real.squeeze[n]) if real.squeeze.size else 0.0:
        centre, knee = float(real.centre[n]), -round(math.log2(squeeze))
        if counts is not None and knee >= 0:
            return Column(counts, 1.0, offset, scale, round(centre) - counts, knee)
        # In knees: how far out an input is still unclipped, and how far the samples go.
        useful = 2 ** min(abs(offset) + limit / scale, 100)
        seen = np.abs(values - centre).max() * squeeze
        if useful * 2**LEAST_KNEE < RAW_MAX - 1:
            most = (RAW_MAX - 1) / 2**LEAST_KNEE
            zero, steps = finest_map(centre, min(2 * max(useful, seen), most) / squeeze)
            return Column(zero, steps, offset, scale, 0, round(math.log2(steps / squeeze)))
    elif counts is not None and scale <= MOST_SLOPE:
        return Column(counts, 1.0, offset - counts, scale)
    zero, steps = finest_map(offset, REACH * limit / scale)
    return Column(zero, steps, (offset - zero) * steps, scale / steps, on_host=bool(squeeze))
