"""A bank of band-pass filters with a rectifier, in integers.

These are part of the model file's format: a change here needs a new format version.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ni1000.spec.formats import Floats, Integers
from ni1000.spec.front_end import COEFFICIENT, LEVEL, STATE
from ni1000.spec.words import ceil_div, check_field, check_range

MAX_BANDS = 64
MAX_FRAME = 1 << 16
COEFFICIENT_FRACTION = COEFFICIENT.fraction
STATE_FRACTION, STATE_MAX = STATE.fraction, STATE.max
LEVEL_FRACTION = LEVEL.fraction
LIMITS = {"width": (0, (1 << 15) - 1), "tuning": (COEFFICIENT.min, COEFFICIENT.max)}
FILTERS_AT_ONCE = 4096  # more would not stay in the processor's cache
BLOCK_VALUES = 1 << 17
PIECE = 512  # readings, at the least, between two places where the filters' state is kept
LEAST_STRETCH = 16  # in pieces. A shorter stretch would mostly be filtered twice
MOST_PASSES = 4  # over all the pieces, before the stretches of a recording take turns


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

    def levels(self, recordings: Sequence[Integers], frame: int) -> Integers:
        """The whole frames x (channels x bands) of recordings of readings x channels, end to end.

        A level is the mean size of a filter's output over a frame, in 16ths, and has 20 bits.

        A step in time costs as much for one filter as for hundreds. So recordings are cut into
        stretches that are filtered side by side, each from rest. A stretch then runs on into the
        next and corrects it, until their states are equal. The result is that of a single pass.
        """
        channels, counts = recordings[0].shape[1], [len(each) // frame for each in recordings]
        frames = max(min(ceil_div(PIECE, frame), max(counts)), 1)  # in a piece
        pieces = np.array([ceil_div(count, frames) for count in counts])
        owner = np.repeat(np.arange(len(recordings)), pieces)
        place = np.arange(len(owner)) - (np.cumsum(pieces) - pieces)[owner]
        ends = np.cumsum(counts)[owner]
        firsts = ends - np.take(counts, owner) + place * frames
        found = np.empty((sum(counts), channels * len(self)), np.int32)
        # At the start of each piece. No filter can be in the state that marks one as not reached.
        states = np.full((2, len(owner), channels, len(self)), STATE_MAX + 1, np.int32)
        lanes = ceil_div(FILTERS_AT_ONCE, channels * len(self))
        due = np.flatnonzero(place % max(ceil_div(len(owner), lanes), LEAST_STRETCH) == 0)
        states[:, due] = 0
        patience = MOST_PASSES * len(owner)
        while len(due):
            # Without noise, states may never meet. So once patience runs out, each recording
            # advances only its earliest stretch, whose state is known to be right.
            now = (due if patience > 0 else due[np.diff(owner[due], prepend=-1) > 0])[:lanes]
            patience -= len(now)
            starts, state = place[now] * frames * frame, states[:, now].astype(np.int64)
            x = _changes([recordings[n] for n in owner[now]], starts, frames * frame)
            rows = firsts[now] + np.arange(frames)[:, None]
            found[rows[rows < ends[now]]] = self._levels(x, state, frame)[rows < ends[now]]
            goes_on = firsts[now] + frames < ends[now]
            after, state = now[goes_on] + 1, state[:, goes_on]
            differs = (states[:, after] != state).any(axis=(0, 2, 3))
            states[:, after] = state
            due = np.union1d(after[differs], np.setdiff1d(due, now, assume_unique=True))
        return found

    def _levels(self, changes: Integers, state: Integers, frame: int) -> Integers:
        """Frames x pieces x (channels x bands)."""
        sums = np.zeros((len(changes) // frame, *state.shape[1:]), np.int64)
        for start, y in self.outputs(changes, state):
            sizes = np.abs(y)
            sizes >>= STATE_FRACTION - LEVEL_FRACTION
            for at in range(-(start % frame), len(y), frame):
                sums[(start + at) // frame] += sizes[max(at, 0) : at + frame].sum(axis=0)
        return mean_of(sums, frame).reshape(*sums.shape[:2], -1)

    def outputs(self, changes: Integers, state: Integers) -> Iterator[tuple[int, Integers]]:
        """The filters' outputs, on a new last axis, in blocks of time that each have their start.

        ``changes`` are ``x[n] - x[n-2]``. ``state`` has the last two outputs, and is updated.
        """
        before, last = state
        # NumPy is quicker with arrays of one shape than where it must broadcast.
        width, tuning = (0 * last + each for each in (self.width, self.tuning))
        damping = 2 * width - (1 << COEFFICIENT_FRACTION)
        low, high, shift = (np.array(n) for n in (-STATE_MAX, STATE_MAX, COEFFICIENT_FRACTION))
        step = max(1, BLOCK_VALUES // last.size)
        for start in range(0, len(changes), step):
            block = changes[start : start + step, ..., None].repeat(len(self), axis=-1)
            block *= width << STATE_FRACTION
            block += 1 << COEFFICIENT_FRACTION - 1
            for y in block:
                y += tuning * last
                y += damping * before
                y >>= shift
                before, last = last, np.minimum(np.maximum(y, low, out=y), high, out=y)
            yield start, block
        state[:] = np.stack([before, last])


def mean_of(sums: Integers, count: int) -> Integers:
    """Divide by the next power of two. The scaling that follows makes up for the difference."""
    return sums >> (count - 1).bit_length()


def _changes(recordings: Sequence[Integers], starts: Integers, length: int) -> Integers:
    """``x[n] - x[n-2]`` in a piece of each recording: readings x pieces x channels.

    Before its first reading, a signal is taken to have held that value. So an offset does not
    ring the filters.
    """
    times, pairs = np.arange(-2, length), zip(recordings, starts, strict=True)
    pieces = [each.take(start + times, axis=0, mode="clip") for each, start in pairs]
    x = np.stack(pieces, axis=1).astype(np.int64)
    return x[2:] - x[:-2]
