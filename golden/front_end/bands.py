"""A bank of band-pass filters with a rectifier, in integers.

These are part of the model file's format: a change here needs a new format version.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ni1000.spec.formats import Floats, Integers
from ni1000.spec.front_end import COEFFICIENT, LEVEL, STATE
from ni1000.spec.words import check_field, check_range

MAX_BANDS = 64
MAX_FRAME = 1 << 16
COEFFICIENT_FRACTION = COEFFICIENT.fraction
STATE_FRACTION, STATE_MAX = STATE.fraction, STATE.max
LEVEL_FRACTION = LEVEL.fraction
LIMITS = {"width": (0, (1 << 15) - 1), "tuning": (COEFFICIENT.min, COEFFICIENT.max)}
FILTERS_AT_ONCE = 4096  # more would not stay in the processor's cache
BLOCK_VALUES = 1 << 18


@dataclass(frozen=True, eq=False, kw_only=True)
class Bands:
    """Second-order filters, each with a gain of 1 at its centre. Every channel has all of them.

    ``y[n] = width * (x[n] - x[n-2] + 2 * y[n-2]) + tuning * y[n-1] - y[n-2]``
    """

    width: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    tuning: Integers = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.width)

    def check(self) -> None:
        check_range("bands", len(self), 0, MAX_BANDS)
        for name, limits in LIMITS.items():
            check_field(f"band_{name}", getattr(self, name), (len(self),), *limits)

    @property
    def centres(self) -> Floats:
        """Where each filter's gain is 1, as a share of the sample rate."""
        cosine = self.tuning / (2 * ((1 << COEFFICIENT_FRACTION) - self.width))
        return np.arccos(cosine.clip(-1, 1)) / (2 * np.pi)

    def levels(self, recordings: Sequence[Integers], frame: int) -> list[Integers]:
        """For each recording of readings x channels: its whole frames x (channels x bands).

        A level is the mean size of a filter's output over a frame, in 16ths, and has 20 bits.
        """
        found: dict[int, Integers] = {}
        for batch in _batches(recordings, len(self)):
            frames = [len(recordings[n]) // frame for n in batch]
            x = np.zeros((frames[0] * frame, len(batch), recordings[0].shape[1]), np.int16)
            for place, (n, count) in enumerate(zip(batch, frames, strict=True)):
                x[: count * frame, place] = recordings[n][: count * frame]
            sums = np.zeros((frames[0], *x.shape[1:], len(self)), np.int64)
            for start, y in self.outputs(x):
                sizes = np.abs(y) >> STATE_FRACTION - LEVEL_FRACTION
                numbers, cuts = np.unique((start + np.arange(len(y))) // frame, return_index=True)
                sums[numbers] += np.add.reduceat(sizes, cuts)
            for place, (n, count) in enumerate(zip(batch, frames, strict=True)):
                found[n] = mean_of(sums[:count, place], frame).reshape(count, -1).astype(np.int32)
        return [found[n] for n in range(len(recordings))]

    def outputs(self, x: Integers) -> Iterator[tuple[int, Integers]]:
        """The filters' outputs, on a new last axis, in blocks of time that each have their start.

        Before its first reading, a signal is taken to have held that value. So an offset does not
        ring the filters.
        """
        width, tuning = self.width.astype(np.int64), self.tuning.astype(np.int64)
        damping = 2 * width - (1 << COEFFICIENT_FRACTION)
        last = before = np.zeros((*x.shape[1:], len(self)), np.int64)
        low, high, shift = (np.array(n) for n in (-STATE_MAX, STATE_MAX, COEFFICIENT_FRACTION))
        step = max(1, BLOCK_VALUES // last.size)
        for start in range(0, len(x), step):
            now = np.arange(start, min(start + step, len(x)))
            change = x[now].astype(np.int64) - x[np.maximum(now - 2, 0)]
            block = change[..., None] * (width << STATE_FRACTION) + (1 << COEFFICIENT_FRACTION - 1)
            for y in block:
                y += tuning * last
                y += damping * before
                y >>= shift
                before, last = last, np.minimum(np.maximum(y, low, out=y), high, out=y)
            yield start, block


def mean_of(sums: Integers, count: int) -> Integers:
    """Divide by the next power of two. The scaling that follows makes up for the difference."""
    return sums >> (count - 1).bit_length()


def _batches(recordings: Sequence[Integers], bands: int) -> Iterator[list[int]]:
    """Recordings of like length, the longest first, to be filtered side by side."""
    batch: list[int] = []
    for n in sorted(range(len(recordings)), key=lambda n: -len(recordings[n])):
        length, channels = recordings[n].shape
        is_full = len(batch) * channels * bands >= FILTERS_AT_ONCE
        if batch and (is_full or 2 * length < len(recordings[batch[0]])):
            yield batch
            batch = []
        batch.append(n)
    yield from [batch] * bool(batch)
