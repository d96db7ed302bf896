"""From a user's samples to the integer vectors that the core takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.arrays import is_series
from ni1000.golden.front_end import features
from ni1000.golden.front_end.coding import Coding, note_missing
from ni1000.golden.front_end.columns import Columns, column_titles, in_order
from ni1000.golden.front_end.mixtures import Mixtures, to_fine
from ni1000.golden.front_end.samples import (
    LARGEST_SAMPLE_VALUE,
    as_samples,
    channels_last,
    is_row,
    shaped,
)
from ni1000.golden.front_end.scaling import Scaling, signed_log, to_inputs, to_raw
from ni1000.golden.front_end.strangeness import Strangeness
from ni1000.golden.front_end.tables import columns_of, has_text
from ni1000.golden.lazy import Rows
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers, largest_value

BLOCK_VALUES = 1 << 16
MAX_SQUEEZE = 1e150


class RawRuns(NamedTuple):
    """Some samples as a core's front end takes them."""

    runs: list[Integers]  # each is readings x channels, from the start of a recording
    windows: Integers  # for each sample, its number among all the windows that the runs make


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEnd:
    """``clip(round((feature - offset) * scale))`` for each feature, and then any ``mixtures``.

    That is the host's part, and gives the inputs. With a ``scaling`` it gives raw values of 16 bits
    in their place, as a sensor would, and all the rest is in integers.

    A table's features come from its ``coding``, if it has one. A feature whose ``squeeze`` is not
    zero goes through ``compress`` first. ``centre`` and ``squeeze`` are empty if no feature does.
    ``least_size`` changes no vector: see ``Strangeness``. With ``channels_first``, the user's
    samples have the last axis of ``sample_shape`` first.
    """

    features: str
    sample_shape: tuple[int, ...]
    offset: Floats
    scale: Floats
    centre: Floats = field(default_factory=lambda: np.zeros(0))
    squeeze: Floats = field(default_factory=lambda: np.zeros(0))
    scaling: Scaling | None = None
    mixtures: Mixtures = field(default_factory=Mixtures)
    coding: Coding = field(default_factory=Coding)
    least_size: float = 0.0
    channels_first: bool = False

    def __post_init__(self) -> None:
        if features.canonical_name(self.features) != self.features:
            raise InputError(f"features {self.features!r} is not in its stored form")
        if min(self.sample_shape, default=0) < 1:
            raise InputError(f"sample_shape is {self.sample_shape}, but must hold positive sizes")
        if self.coding and not self.is_table:
            raise InputError("fill is for a table, but the model takes images")
        if self.channels_first and is_row(self.sample_shape):
            raise InputError("channels_first is for images and signals, but the model takes rows")
        self.coding.check(math.prod(self.sample_shape), LARGEST_SAMPLE_VALUE)
        compresses = self.centre.size or self.squeeze.size
        for name in ("offset", "scale", *(("centre", "squeeze") if compresses else ())):
            values = getattr(self, name)
            if values.shape != (self.width,) or not np.isfinite(values).all():
                raise InputError(f"{name} must hold {self.width} finite numbers")
        for name, limit in (("centre", LARGEST_SAMPLE_VALUE), ("squeeze", MAX_SQUEEZE)):
            if np.any(np.abs(getattr(self, name)) > np.float64(limit)):
                raise InputError(f"{name} must be within +-{limit:g}")
        self.mixtures.check(self.width)
        if self.scaling is not None:
            self.scaling.check(self.scaled_width)

    @property
    def is_table(self) -> bool:
        return self.features == "raw" and is_row(self.sample_shape)

    @property
    def width(self) -> int:
        """The number of features."""
        if self.coding:
            return len(self.coding.sources)
        return features.count(self.features, self.sample_shape)

    @property
    def inputs(self) -> int:
        return self.width + len(self.mixtures)

    @property
    def scaled_width(self) -> int:
        """The number of features that each have a scaling of their own."""
        return self.width

    def feature_titles(self, titles: Sequence[str]) -> Sequence[str]:
        """A title for each feature that has its own scaling, from one for each column."""
        return self.coding.feature_titles(titles) if self.coding else titles

    def titles(self, names: Sequence[str]) -> Sequence[str]:
        """``feature_titles`` for messages, from the columns' names if they have any."""
        return self.feature_titles(column_titles(names, len(self.coding.fill) or self.width))

    def samples_of(self, samples: Any, columns: Columns) -> Any:
        """A user's samples as ``encode`` takes them."""
        return in_order(samples, columns)

    def labelled(self, samples: Any, labels: Any, columns: Columns) -> tuple[Any, Any]:
        """A user's samples and labels, with one label for each vector."""
        return samples, labels

    def encode(self, samples: Any, bits: int, names: Sequence[str] = ()) -> Integers:
        """Samples x inputs, in signed integers of ``bits`` bits.

        It warns of what it fills in and of strange samples, with a table's column ``names``.
        """
        blocks = [
            self.quantise(block, bits) if self.scaling else self._round(scaled, bits)
            for block, scaled in self._judged(samples, bits, names)
        ]
        return np.concatenate([np.zeros((0, self.inputs), np.int8), *blocks])

    def vectors(self, samples: Any, bits: int, names: Sequence[str] = ()) -> Rows:
        """As ``encode``, but the result may be ``Lazy``: take a few of its rows at a time."""
        return self.encode(samples, bits, names)

    def _judged(self, samples: Any, bits: int, names: Sequence[str]) -> Iterator[tuple[Any, Any]]:
        """Each block of features, unscaled and scaled. Afterwards it warns of strange samples."""
        strangeness = Strangeness(largest_value(bits), self.used, self.origin, self.least_size)
        for block in self.feature_blocks(samples, names):
            strangeness.add(scaled := self.scaled(block))
            yield block, scaled
        has_titles = self.is_table and len(self.used) == self.scaled_width
        strangeness.note(self.titles(names) if has_titles else [])

    def raw_runs(self, samples: Any) -> RawRuns:
        """For a model with a ``scaling``. A table is one run, with a reading for each row."""
        blocks = [to_raw(self.mapped(block)) for block in self.feature_blocks(samples)]
        rows = np.concatenate([np.zeros((0, self.width), np.int16), *blocks])
        return RawRuns([rows], np.arange(len(rows)))

    def feature_blocks(self, samples: Any, names: Sequence[str] | None = None) -> Iterator[Floats]:
        """The samples' features, a few rows at a time. Only with ``names`` does it warn."""
        notes = names is not None
        if self.channels_first:
            samples = channels_last(as_samples(samples), self.sample_shape)
        values = read_samples(samples, self.sample_shape, self.coding, names or (), notes)
        blocks = feature_blocks(self.features, values)
        return map(self.coding.apply, blocks) if self.coding else blocks

    @property
    def origin(self) -> Floats:
        """What features that are all zero scale to."""
        return self.scaled(np.zeros(self.inputs - len(self.mixtures)))

    @property
    def used(self) -> NDArray[np.bool_]:
        """Whether each feature has any effect."""
        slopes = self.scaling.gain if self.scaling else self.scale
        return np.resize(slopes != 0, self.inputs - len(self.mixtures))

    def mapped(self, values: Floats) -> Floats:
        """The host's part, before it rounds."""
        return (compress(values, self.centre, self.squeeze) - self.offset) * self.scale

    def scaled(self, values: Floats) -> Floats:
        """Features on the core's scale, neither rounded nor clipped."""
        return self.scaling.unrounded(self.mapped(values)) if self.scaling else self.mapped(values)

    def quantise(self, values: NDArray[Any], bits: int) -> Integers:
        if not self.scaling:
            return self._round(self.mapped(values), bits)
        return self.encode_raw(to_raw(self.mapped(values)), bits)

    def encode_raw(self, raw: Integers, bits: int) -> Integers:
        """The vectors of one of ``raw_runs``."""
        assert self.scaling is not None
        fine = self.scaling.fine(raw, bits)
        return np.hstack([to_inputs(fine, bits), self.mixtures.apply(fine, bits)])

    def _round(self, scaled: Floats, bits: int) -> Integers:
        limit = largest_value(bits)
        x = np.clip(np.rint(scaled), -limit, limit).astype(np.int8)
        if not self.mixtures:
            return x
        return np.hstack([x, self.mixtures.apply(to_fine(scaled, bits), bits)])


def read_samples(
    samples: Any,
    sample_shape: tuple[int, ...],
    coding: Coding,
    names: Sequence[str] = (),
    notes: bool = True,
) -> NDArray[Any]:
    """A user's samples as numbers, in this shape, or as ``Coding.read`` gives them."""
    count = math.prod(sample_shape)
    if is_series(samples) and count == 1:
        samples = samples.to_frame()
    if not coding:
        return shaped(as_samples(samples), sample_shape)
    titles, is_text = column_titles(names, count), has_text(samples)
    values = samples if is_text else shaped(as_samples(samples, missing=True), (count,))
    columns = columns_of(values) if is_text or coding.categories else []
    if columns:
        if len(columns) != count:
            raise InputError(f"each sample has {len(columns)} values, but the model takes {count}")
        values = as_samples(coding.read(columns, titles), missing=True)
    if notes:
        note_missing(values, titles)
        coding.note_unseen(columns, values, titles)
    return values


def compress(values: Floats, centre: Floats, squeeze: Floats) -> Floats:
    """Shrink heavy tails. A feature whose ``squeeze`` is zero is unchanged."""
    if not squeeze.any():
        return values
    return np.where(squeeze != 0, signed_log((values - centre) * squeeze), values)


def feature_blocks(name: str, samples: NDArray[Any]) -> Iterator[Floats]:
    """The samples' features, a few rows at a time."""
    step = max(1, BLOCK_VALUES // math.prod(samples.shape[1:]))
    for start in range(0, len(samples), step):
        yield features.extract(name, samples[start : start + step])
