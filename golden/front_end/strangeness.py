"""Noticing samples that are on another scale than a model's, so that its answers mean little."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.notes import note
from ni1000.spec.formats import Floats

FAR = 4  # times the largest input
ENOUGH_ROWS = 10  # to judge a single column by
ENOUGH_FEATURES = 8  # with fewer, an ordinary sample near the training mean rounds to zero
UNITS = "check their units"


class Strangeness:
    """Running counts over the blocks of one batch.

    ``origin`` is what a sample of zeros scales to. A sample's size is its mean distance from that,
    and training saw next to none under ``least_size``.
    """

    def __init__(
        self, limit: int, used: NDArray[np.bool_], origin: Floats, least_size: float
    ) -> None:
        self._limit, self._used = limit, used
        self._origin, self._least_size = origin[self._used], least_size
        self._minds_zero = len(self._origin) >= ENOUGH_FEATURES or not origin.any()
        self._rows = self._clipped = self._far = self._rounded = self._small = 0
        self._by_feature = np.zeros(len(self._origin), np.int64)

    def add(self, scaled: Floats) -> None:
        if not self._used.any():
            return
        # Nothing here needs larger values, and their squares could overflow.
        scaled = scaled[:, self._used].clip(-1e9, 1e9)
        clipped, half = np.abs(scaled) > self._limit + 0.5, scaled.shape[1] / 2
        size = np.abs(scaled - self._origin).mean(axis=1)
        lost, whole = (np.square(each).sum(axis=1) for each in (scaled - np.rint(scaled), scaled))
        self._rows += len(scaled)
        self._by_feature += clipped.sum(axis=0)
        self._clipped += np.sum(clipped.sum(axis=1) > half)
        self._far += np.sum((np.abs(scaled) > FAR * self._limit).sum(axis=1) > half)
        self._rounded += np.sum(2 * lost > whole) * self._minds_zero
        self._small += np.sum((size > 0) & (size < self._least_size))

    def note(self, titles: Sequence[str]) -> None:
        """Warn of the plainest fault, if any. ``titles`` name a table's features."""
        rows, places = self._rows, np.flatnonzero(self._used)
        always = places[self._by_feature > 0.9 * rows]
        if count := self._clipped if 2 * self._clipped > rows else self._far:
            note(
                f"{count:,} of {rows:,} samples lie outside the model's training range, so most of "
                f"their inputs are clipped: {UNITS}"
            )
        elif 2 * self._rounded > rows:
            note(
                f"in {self._rounded:,} of {rows:,} samples the inputs are so small that nearly all "
                f"round to zero: {UNITS}, or scale them to about +-{self._limit} for a blank model"
            )
        elif 2 * self._small > rows:
            note(
                f"{self._small:,} of {rows:,} samples lie far below the model's training range, so "
                f"they round to nearly the same inputs as zero does: {UNITS}"
            )
        elif len(always) and titles and rows >= ENOUGH_ROWS:
            names = ", ".join(titles[n] for n in always[:3]) + ", ..." * (len(always) > 3)
            note(
                f"the values of {names} lie outside the model's training range in nearly every "
                f"sample, so are clipped: {UNITS}"
            )
