"""The front end of a model of recordings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.coding import note_missing
from ni1000.golden.front_end.columns import Columns, column_titles
from ni1000.golden.front_end.encoding import FrontEnd, RawRuns
from ni1000.golden.front_end.recordings import MAX_CHANNELS, Recordings, as_recordings, in_blocks
from ni1000.golden.front_end.scaling import LINEAR, RAW_MAX, to_inputs, to_raw
from ni1000.golden.front_end.strangeness import UNITS
from ni1000.golden.front_end.windows import Labelled, Windowing, Windows
from ni1000.golden.lazy import Lazy
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.words import check_range

MOST_CLIPPED = 0.01  # of the readings, before a warning
MAX_ENCODED = 1 << 30  # values, of windows that are all held at once


@dataclass(frozen=True, eq=False, kw_only=True)
class Sensor(FrontEnd):
    """Readings become raw integers, those become windows, and each window is scaled.

    ``sample_shape``, ``offset``, ``scale`` and ``coding`` are those of one reading, as if it were
    the row of a table. ``scaling`` is that of one frame. A sample's features are its window's
    values, which are integers already.
    """

    windowing: Windowing
    sample_rate: int = 0  # in hertz; 0 if it is not known

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("the number of channels", self.width, 1, MAX_CHANNELS)
        check_range("sample_rate", self.sample_rate, 0, 2**32 - 1)
        is_plain = self.is_table and not (self.coding.categories or self.squeeze.size)
        if not (is_plain and self.coding and self.scaling) or self.mixtures:
            raise InputError(
                "a model of recordings takes plain numbers, and scales them in integers"
            )
        if self.windowing.bands and (LINEAR in self.scaling.knee or self.scaling.centre.any()):
            raise InputError("each band needs a raw_knee, and a raw_centre of 0")

    @property
    def inputs(self) -> int:
        return math.prod(self.windowing.shape(self.width))

    @property
    def scaled_width(self) -> int:
        return self.windowing.shape(self.width)[1]

    def feature_titles(self, titles: Sequence[str]) -> Sequence[str]:
        bands = range(1, len(self.windowing.bands) + 1)
        return [f"{title}, band {band}" for title in titles for band in bands] or titles

    def titles(self, names: Sequence[str]) -> Sequence[str]:
        return self.feature_titles(column_titles(names, self.width, "channel"))

    def samples_of(self, samples: Any, columns: Columns) -> Windows:
        """The windows of a user's recordings. It warns of readings that do not suit the model."""
        if isinstance(samples, Windows):
            if samples.cut_by != self._cut:
                raise InputError("the windows were cut by another model")
            return samples
        recordings = as_recordings(samples, self.width, columns)
        check_rate(recordings.sample_rate, self.sample_rate, "the model's")
        titles = column_titles(columns.names, self.width, "channel")
        self.windowing.counts(recordings.each)
        return replace(self.windowing.cut(raw_readings(self, recordings, titles)), cut_by=self._cut)

    def encode(self, samples: Any, bits: int, names: Sequence[str] = ()) -> Integers:
        windows = self.samples_of(samples, Columns())
        if (values := len(windows) * self.inputs) > MAX_ENCODED:
            raise InputError(
                f"the {len(windows):,} windows have {values:,} values, and the limit is "
                f"{MAX_ENCODED:,} to encode, learn or co-simulate: take fewer, as with --limit"
            )
        return np.asarray(self.vectors(windows, bits, names))

    def vectors(self, samples: Any, bits: int, names: Sequence[str] = ()) -> Lazy:
        windows = self.samples_of(samples, Columns())
        for _ in self._judged(windows, bits, names):
            pass
        return self.quantised(windows.values(), bits)

    def quantised(self, values: Any, bits: int) -> Any:
        """Vectors, from windows x steps x features. They are ``Lazy`` if those are."""
        if isinstance(values, Lazy):
            return values.flat(lambda block: self.quantise(block, bits))
        return self.quantise(values, bits).reshape(-1, self.inputs)

    def raw_runs(self, samples: Any) -> RawRuns:
        windows, cut = self.samples_of(samples, Columns()).trimmed(), self.windowing
        used, run = np.unique(windows.recording, return_inverse=True)
        runs = [windows.source.raw[n] for n in used]
        ends = np.array([*map(len, runs)], np.int64)
        counts = (ends - cut.size) // cut.hop + 1
        return RawRuns(runs, (np.cumsum(counts) - counts)[run] + windows.start // cut.hop)

    def labelled(self, samples: Any, labels: Any, columns: Columns) -> tuple[Windows, Any]:
        windows = self.samples_of(samples, columns)
        if windows is samples or labels is None:
            return windows, labels
        found = Labelled.of(windows, labels)
        return found.windows, found.labels

    def feature_blocks(self, samples: Any, names: Sequence[str] | None = None) -> Iterator[Any]:
        return self.samples_of(samples, Columns()).values().flat().blocks()

    def scaled(self, values: NDArray[Any]) -> Floats:
        assert self.scaling is not None
        return self.scaling.unrounded(values.reshape(-1, self.scaled_width)).reshape(values.shape)

    def quantise(self, values: NDArray[Any], bits: int) -> Integers:
        assert self.scaling is not None
        fine = self.scaling.fine(values.reshape(-1, self.scaled_width), bits)
        return to_inputs(fine, bits).reshape(values.shape)

    def encode_raw(self, raw: Integers, bits: int) -> Integers:
        return np.asarray(self.quantised(self.windowing.cut([raw]).values(), bits))

    @cached_property
    def _cut(self) -> tuple[float, ...]:
        """All that decides a window's values. A copy of a model, as from its file, has the same."""
        cut = self.windowing
        arrays = self.offset, self.scale, self.coding.fill, cut.bands.width, cut.bands.tuning
        return cut.size, cut.hop, cut.frame, cut.averaged, *np.concatenate(arrays).tolist()


def window_facts(front_end: FrontEnd) -> dict[str, int | None]:
    """What the commands report of a model's windows. Each is None if it has no such thing."""
    names = ("window_size", "hop", "bands", "frame", "sample_rate")
    if not isinstance(front_end, Sensor):
        return dict.fromkeys(names)
    cut, bands = front_end.windowing, len(front_end.windowing.bands)
    found = cut.size, cut.hop, bands, bands and cut.frame, front_end.sample_rate
    return {name: value or None for name, value in zip(names, found, strict=True)}


def check_rate(found: int, wanted: int, whose: str) -> None:
    if found and wanted and found != wanted:
        raise InputError(
            f"the sample rate is {found:,} Hz, but {whose} is {wanted:,} Hz: resample the recording"
        )


def raw_readings(host: FrontEnd, recordings: Recordings, titles: Sequence[str]) -> list[Integers]:
    """Fill the gaps and round to 16 bits. It warns of gaps, and if 16 bits lose much."""
    raw, gaps, clipped, flat = list[Integers](), [], 0, 0
    for readings in recordings.each:
        raw.append(own := np.empty(readings.shape, np.int16))
        ends, is_rounded = [], False
        for block, rounded in zip(in_blocks(readings), in_blocks(own), strict=True):
            gaps.append(block[np.isnan(block).any(axis=1)])
            real = host.mapped(host.coding.apply(block))
            rounded[:] = to_raw(real)
            clipped += int((np.abs(real) > RAW_MAX + 1.5).any(axis=1).sum())
            ends += [real.min(axis=0), real.max(axis=0)]
            is_rounded |= bool(np.any(real != rounded))
        flat += bool(is_rounded and 0 < np.ptp(ends, axis=0).max() <= 2)
    note_missing(np.concatenate(gaps), titles)
    if clipped > MOST_CLIPPED * (total := sum(map(len, raw))):
        note(f"{clipped:,} of {total:,} readings are clipped to the model's 16 bits: {UNITS}")
    elif 2 * flat > len(raw):
        note(f"the readings vary so little that rounding to the model's 16 bits hides it: {UNITS}")
    return raw
