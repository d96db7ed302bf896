"""Choosing how a recording's frames are scaled: one rule for each channel or band."""

from dataclasses import fields, replace

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.scaling import LIMITS, signed_log
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.train.examples import Examples, Mask
from ni1000.golden.train.front_end.fitting import CHANNEL_VALUES, CLIP_SIGMAS, least_size
from ni1000.golden.train.front_end.integers import Column, scaling_of
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers, largest_value

LOUD = 0.995  # the quantile of a channel's levels that its range is measured from
RANGE_OCTAVES = 9  # a level this far below that one counts as nearly silent: 54 dB
LEAST_KNEE = 2  # a quarter of a raw step, which rounding alone can give
# An anomaly detector's inputs span this many doublings of a band's level, or more if the normal
# levels need that. Faults mostly add power, so the normal ones lie low in that range.
FAULT_OCTAVES = 8
NORMAL_PLACE = 0.5
NORMAL_SIGMAS = 3


def fit_frames(examples: Examples, learned: Mask, bits: int) -> Sensor:
    timeline, rows = examples.timeline, np.flatnonzero(learned)
    assert timeline is not None
    some = rows[:: 1 + len(rows) * examples.width // CHANNEL_VALUES]
    windows = np.asarray(examples.samples[some])
    frames = windows.reshape(-1, windows.shape[2]).astype(np.float64)
    if not np.ptp(frames, axis=0).any():
        raise InputError("the readings are all the same, so there is nothing to learn from")
    windowing, limit = timeline.windowing, largest_value(bits)
    if not windowing.bands:
        columns = _readings(frames, limit)
    else:
        knee = _knees(frames, len(windowing.bands))
        logs = signed_log(frames / 2.0**knee)
        origin, slope = (_for_faults if windowing.averaged else _levels)(logs, limit)
        columns = [
            Column(0, 1, each, slope, 0, own) for each, own in zip(origin, knee, strict=True)
        ]
    host = {field.name: getattr(timeline.host, field.name) for field in fields(FrontEnd)}
    host["scaling"] = scaling_of(columns)
    sensor = Sensor(**host, windowing=windowing, sample_rate=timeline.sample_rate)
    if windowing.bands:  # silence is an ordinary sound, and no sign of wrong units
        return sensor
    return replace(sensor, least_size=least_size(sensor, windows.reshape(len(windows), -1)))


def _readings(frames: Floats, limit: int) -> list[Column]:
    spread = frames.std(axis=0)
    slope = np.divide(limit / CLIP_SIGMAS, spread, out=np.zeros_like(spread), where=spread > 0)
    return [Column(0, 1, *pair) for pair in zip(frames.mean(axis=0), slope, strict=True)]


def _knees(levels: Floats, bands: int) -> Integers:
    """Each band's knee, below which its level is not compressed. A channel's bands share one."""
    loud = np.quantile(levels.reshape(len(levels), -1, bands), LOUD, axis=(0, 2))
    knee = np.rint(np.log2(loud + 1)).astype(np.int64) - RANGE_OCTAVES
    return knee.clip(LEAST_KNEE, LIMITS["knee"][1]).repeat(bands)


def _levels(logs: Floats, limit: int) -> tuple[Floats, float]:
    """Each band's origin, and one slope for them all, as they share a unit."""
    return logs.mean(axis=0), limit / CLIP_SIGMAS / float(np.sqrt(logs.var(axis=0).mean()))


def _for_faults(logs: Floats, limit: int) -> tuple[Floats, float]:
    """As ``_levels``, for an anomaly detector: it leaves room above the normal levels."""
    room = NORMAL_SIGMAS * float(np.sqrt(logs.var(axis=0).mean()))
    half = max(FAULT_OCTAVES / 2, room / (1 - NORMAL_PLACE))
    return logs.mean(axis=0) + NORMAL_PLACE * half, limit / half
