"""Where each training window lies in time, so that no reading is both learned and held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.windows import BLOCK_VALUES, Labelled, Windowing
from ni1000.golden.lazy import Lazy
from ni1000.spec.formats import Floats, Integers

ENOUGH_RECORDINGS = 5  # a class that is in fewer is held out by stretches of time
STRETCHES = 10
WORD_RANGE = 10  # a clip's word spans the frames that are within 20 dB of its loudest


@dataclass(frozen=True, eq=False)
class Timeline:
    """The labelled windows of the recordings. A mask or ``rows`` here counts those windows."""

    host: FrontEnd  # the map from readings to raw values
    windowing: Windowing  # the model's. A very short hop is lengthened for training
    sample_rate: int
    labelled: Labelled
    # Only for clips that are to be found in a stream: true for each window that has no word.
    silent: NDArray[np.bool_] | None = None

    @property
    def reach(self) -> int:
        """How many readings a window may be shifted by, either way."""
        cut = self.labelled.windows.windowing
        return min(cut.hop, cut.size)

    def groups(self, truth: Integers) -> Integers:
        """A number for each window. Those with the same one are held out together."""
        recording = self.labelled.windows.recording
        groups = recording.copy()
        for index in np.unique(truth):
            members = np.flatnonzero(truth == index)
            if len(np.unique(recording[members])) < ENOUGH_RECORDINGS:
                stretch = np.arange(len(members)) * STRETCHES // len(members)
                groups[members] = -1 - index * STRETCHES - stretch
        return np.unique(groups, return_inverse=True)[1]

    def hold_out(
        self, truth: Integers, share: float, rng: np.random.Generator
    ) -> NDArray[np.bool_]:
        """Whole groups, until each class has about this share. Each keeps some to learn from."""
        groups, sizes = self.groups(truth), np.bincount(truth)
        counts = np.zeros((groups.max() + 1, len(sizes)), np.int64)
        np.add.at(counts, (groups, truth), 1)
        taken, chosen = np.zeros_like(sizes), []
        for group in rng.permutation(len(counts)):
            helps = np.any((counts[group] > 0) & (taken < np.maximum(np.rint(share * sizes), 1)))
            if helps and np.all(2 * (taken + counts[group]) <= sizes):
                taken += counts[group]
                chosen.append(group)
        held = np.isin(groups, chosen)
        return held & np.isin(truth, truth[self.apart_from(held)])

    def apart_from(self, held: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The windows that share no reading with a held one, however they are shifted."""
        size, (low, high) = self.windowing.size, self.shifts
        windows = self.labelled.windows
        time = windows.recording * (windows.lengths.max() + 4 * size) + windows.start
        taken = time[held]
        after = np.searchsorted(taken, time + low - size, "right")
        return after == np.searchsorted(taken, time + high + size, "left")

    @cached_property
    def shifts(self) -> tuple[Integers, Integers]:
        """The least and the most that may be added to each window's start.

        A window stays within its label. One that is padded keeps all of its recording.
        """
        labelled, size = self.labelled, self.windowing.size
        earliest, latest = (
            end - labelled.windows.start for end in (labelled.since, labelled.until - size)
        )
        is_padded = latest < 0
        low = np.where(is_padded, latest, np.maximum(earliest, -self.reach))
        return low, np.clip(latest, 0, self.reach)

    @cached_property
    def words(self) -> Integers:
        """For each window: the frame of its clip where the word begins, and where it has ended."""
        windows, found = self.labelled.windows, []
        for levels in np.split(windows.source.frames, windows.source.edges[1:-1]):
            loudness = np.linalg.norm(levels, axis=1)
            loud = np.flatnonzero(loudness * WORD_RANGE >= loudness.max())
            found.append((loud[0], loud[-1] + 1))
        return np.array(found)[windows.recording]

    def readings(self) -> Lazy:
        """Windows x readings x channels, in the user's units and before any bands."""
        windows, size = self.labelled.windows, self.windowing.size

        def make(rows: Integers) -> Floats:
            places = zip(windows.recording[rows], windows.start[rows], strict=True)
            raw = np.stack([windows.source.raw[n][start : start + size] for n, start in places])
            return raw / self.host.scale + self.host.offset

        step = max(1, BLOCK_VALUES // (size * self.host.width))
        return Lazy(make, np.arange(len(windows)), (size, self.host.width), step)

    def shifted(self, rows: Integers, shifts: Integers) -> Integers:
        """These windows, each cut some frames later: windows x frames x features."""
        windows = self.labelled.windows[rows]
        places = (windows.first + shifts)[:, None] + np.arange(self.windowing.span)
        edges = windows.source.edges[:, None]
        inside = places.clip(edges[windows.recording], edges[windows.recording + 1] - 1)
        # Outside a recording, its nearest reading is held, which gives the bands nothing.
        x = windows.source.frames[inside]
        if self.windowing.bands:
            x[places != inside] = 0
        return x
