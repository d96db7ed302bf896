"""Sliding windows over recordings. Each window is one sample.

These are part of the model file's format: a change here needs a new format version.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.bands import MAX_FRAME, Bands, mean_of
from ni1000.golden.front_end.recordings import label_runs
from ni1000.golden.labels import from_values
from ni1000.golden.lazy import Lazy
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.words import check_range

MAX_WINDOW = 1 << 20
MAX_AVERAGED = 64  # frames
# Of all the recordings that are cut at once. The first two are 1 GiB each.
MAX_READINGS = 1 << 29  # times the channels
MAX_LEVELS = 1 << 28
MAX_WINDOWS = 10_000_000
BLOCK_VALUES = 1 << 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Windowing:
    """How raw readings become frames, and frames become windows. All lengths are in readings.

    With no ``bands``, a frame is one reading. With them, it is each filter's level over ``frame``
    readings. An ``averaged`` window gives the mean of its frames, and any other gives them all.
    """

    size: int
    hop: int
    frame: int = 1
    bands: Bands = field(default_factory=Bands)
    averaged: bool = False

    def __post_init__(self) -> None:
        self.bands.check()
        check_range("window_size", self.size, 1, MAX_WINDOW)
        check_range("hop", self.hop, 1, MAX_WINDOW)
        check_range("frame", self.frame, 1, MAX_FRAME if self.bands else 1)
        if self.size % self.frame or self.hop % self.frame:
            raise InputError(f"window_size and hop must be multiples of the frame, {self.frame}")
        if self.averaged:
            check_range(
                "the frames that are averaged", self.span, 1, MAX_AVERAGED * bool(self.bands)
            )

    @property
    def span(self) -> int:
        """The frames in a window."""
        return self.size // self.frame

    def shape(self, channels: int) -> tuple[int, int]:
        """A window's steps, and the features of each."""
        return 1 if self.averaged else self.span, channels * max(len(self.bands), 1)

    def counts(self, recordings: Sequence[NDArray[Any]]) -> Integers:
        """The number of windows in each recording. It refuses too much from the shapes alone."""
        lengths = np.maximum([len(each) for each in recordings], self.size)
        counts, channels = (lengths - self.size) // self.hop + 1, recordings[0].shape[1]
        levels = (lengths // self.frame).sum() * channels * len(self.bands)
        for count, limit, what, advice in (
            (lengths.sum() * channels, MAX_READINGS, "values, with any padding", ""),
            (levels, MAX_LEVELS, "levels of bands", ", or train with fewer bands or longer frames"),
            (counts.sum(), MAX_WINDOWS, "windows", ", or train with a longer hop"),
        ):
            if count > limit:
                raise InputError(
                    f"the recordings have {count:,} {what}, and the limit is {limit:,}: "
                    f"give less at a time{advice}"
                )
        return counts

    def cut(self, raw: Sequence[Integers]) -> "Windows":
        """Every whole window. A recording shorter than one is padded with its last reading."""
        counts = self.counts(raw)
        padded = (
            np.pad(each, ((0, self.size - len(each)), (0, 0)), "edge")
            if len(each) < self.size
            else each
            for each in raw
        )
        return Windows(
            windowing=self,
            source=Source(self, tuple(padded)),
            lengths=np.array([len(each) for each in raw]),
            recording=np.repeat(np.arange(len(raw)), counts),
            start=np.concatenate([np.arange(count) * self.hop for count in counts]),
        )


@dataclass(frozen=True, eq=False)
class Source:
    """The recordings that windows share. Filtering is slow, so it waits for the first use."""

    windowing: Windowing
    raw: tuple[Integers, ...]  # with any padding

    @cached_property
    def frames(self) -> Integers:
        """The frames of all the recordings, end to end."""
        if self.windowing.bands:
            return self.windowing.bands.levels(self.raw, self.windowing.frame)
        return np.concatenate(self.raw) if len(self.raw) > 1 else self.raw[0]

    @cached_property
    def edges(self) -> Integers:
        """Each recording's first frame, and then the number of frames."""
        return np.cumsum([0, *(len(each) // self.windowing.frame for each in self.raw)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Windows:
    """Some windows of some recordings. It is indexed like an array, and stands in for samples.

    ``recording`` is each window's recording, from 0, and ``start`` its first reading. The other
    fields are internal.
    """

    recording: Integers
    start: Integers
    windowing: Windowing
    source: Source
    lengths: Integers  # each recording's readings, before any padding
    cut_by: tuple[float, ...] = ()  # tells one model's windows from another's

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Windows":
        return replace(self, recording=self.recording[rows], start=self.start[rows])

    def take(self, rows: Integers, axis: int = 0) -> "Windows":
        """Internal: as an array's ``take``, so that a caller can thin either."""
        return self[rows]

    @property
    def first(self) -> Integers:
        """Each window's first frame."""
        return self.source.edges[self.recording] + self.start // self.windowing.frame

    def trimmed(self) -> "Windows":
        """The same windows, without the readings that come after a recording's last one."""
        ends = np.zeros(len(self.lengths), np.int64)
        np.maximum.at(ends, self.recording, self.start + self.windowing.size)
        raw = (each[:end] for each, end in zip(self.source.raw, ends, strict=True))
        return replace(self, source=replace(self.source, raw=tuple(raw)))

    def values(self) -> Lazy:
        """Windows x steps x features, before they are scaled."""
        shape = self.windowing.shape(self.source.raw[0].shape[1])
        step = max(1, BLOCK_VALUES // (self.windowing.span * shape[1]))
        return Lazy(self._values_from, self.first, shape, step)

    def _values_from(self, first: Integers) -> Integers:
        span = self.windowing.span
        found = self.source.frames.take(first[:, None] + np.arange(span), axis=0)
        return mean_of(found.sum(axis=1, keepdims=True), span) if self.windowing.averaged else found


@dataclass(frozen=True, eq=False)
class Labelled:
    """The windows that lie within one label's stretch of time, with the ends of that stretch."""

    windows: Windows
    labels: NDArray[Any]
    since: Integers
    until: Integers

    @classmethod
    def of(cls, windows: Windows, labels: Any) -> "Labelled":
        """``windows`` are in the order of their recordings, as they were cut."""
        size, runs = windows.windowing.size, label_runs(labels, windows.lengths)
        starts = np.split(windows.start, np.cumsum(np.bincount(windows.recording))[:-1])
        names, since, until = [], [], []
        for own, start in zip(runs, starts, strict=True):
            run = np.searchsorted(own.edges, start, "right") - 1
            names += [own.labels[n] for n in run]
            since.append(own.edges[run])
            until.append(own.edges[run + 1])
        low, high = np.concatenate(since), np.concatenate(until)
        kept = np.minimum(windows.start + size, windows.lengths[windows.recording]) <= high
        kept &= np.array([name is not None for name in names])
        if not kept.any():
            raise InputError(f"no window of {size:,} readings has one label throughout")
        if not kept.all():
            left = f"{np.sum(~kept):,} of {len(kept):,} windows"
            note(f"{left} have no label, or span two, so are left out")
        found = from_values([names[n] for n in np.flatnonzero(kept)])
        return cls(windows[kept], found, low[kept], high[kept])
