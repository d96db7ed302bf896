"""Samples as the first layer takes them, made a batch at a time so that every warp is new."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.encoding import FrontEnd, feature_blocks
from ni1000.golden.front_end.features import extract, resized_shape
from ni1000.golden.front_end.sensor import Sensor
from ni1000.golden.train.examples import Examples, Mask, Vectors
from ni1000.golden.train.front_end.augment import Augmentation, filtered
from ni1000.golden.train.guidance import Variants
from ni1000.golden.train.silence import live_windows
from ni1000.golden.train.timeline import Timeline
from ni1000.spec.formats import Integers
from ni1000.spec.volume import Volume

BATCH = 64
FLIPS = 4  # none, top to bottom, left to right, and both
DECOY_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Batches:
    front_end: FrontEnd
    bits: int
    plain: Vectors  # every sample, with no augmentation
    images: NDArray[Any]  # what is warped: the samples, after any resize
    features: str  # what is still to be extracted from those

    @classmethod
    def of(cls, examples: Examples, front_end: FrontEnd, bits: int) -> "Batches":
        images, features = examples.samples, examples.features
        if features not in ("raw", "gradient"):
            small = [block.astype(np.float32) for block in feature_blocks(features, images)]
            shape = resized_shape(features, images.shape[1:])
            images, features = np.concatenate(small).reshape(-1, *shape), "raw"
        blocks = feature_blocks(examples.features, examples.samples)
        x = np.concatenate([front_end.quantise(block, bits) for block in blocks])
        return cls(front_end, bits, examples.vectors(x), images, features)

    def inputs(self, rows: Integers) -> Integers:
        return np.asarray(self.plain.x[rows])

    def take(self, rows: Integers, augmentation: Augmentation, rng: np.random.Generator) -> Vectors:
        if augmentation == Augmentation():
            return self.plain[rows]
        warped = np.concatenate(list(augmentation.apply(self.images[rows], rng)))
        x = self.front_end.quantise(extract(self.features, warped), self.bits)
        return replace(self.plain[rows], x=x)

    def with_variants(self, variants: Variants, learned: Mask) -> tuple["Batches", Integers]:
        """These batches with a teacher's further rows, and the rows to learn.

        A further row is kept only if both its parents are ``learned``, so that the hold-out stays
        unseen. The real rows are repeated to make up about half of those to learn.
        """
        kept, real = map(np.flatnonzero, (learned[variants.parents].all(axis=1), learned))
        x, advice = self.front_end.quantise(variants.values[kept], self.bits), variants.advice[kept]
        plain = Vectors.joined([self.plain, Vectors(x, advice.answer, advice)])
        repeated = np.tile(real, max(len(x) // len(real), 1))
        return replace(self, plain=plain), np.append(repeated, len(self.plain) + np.arange(len(x)))


@dataclass(frozen=True, eq=False)
class WindowBatches(Batches):
    """Windows of recordings, each cut at a new place."""

    timeline: Timeline

    @classmethod
    def of(cls, examples: Examples, front_end: FrontEnd, bits: int) -> "WindowBatches":
        timeline = examples.timeline
        assert timeline is not None and isinstance(front_end, Sensor)
        plain = examples.vectors(front_end.quantised(examples.samples, bits))
        return cls(front_end, bits, plain, examples.samples, examples.features, timeline)

    def take(self, rows: Integers, augmentation: Augmentation, rng: np.random.Generator) -> Vectors:
        if not augmentation.shifts:
            return replace(self.plain[rows], x=self.inputs(rows))
        if augmentation.noise:
            x = live_windows(self.timeline, rows, rng.permutation(rows), rng)
        else:
            x = self.timeline.shifted(rows, self._shifts(rows, rng))
        x = self.front_end.quantise(filtered(x, rng) if augmentation.filters else x, self.bits)
        return replace(self.plain[rows], x=x.reshape(len(rows), -1))

    def _shifts(self, rows: Integers, rng: np.random.Generator) -> Integers:
        windows, windowing = self.timeline.labelled.windows[rows], self.timeline.windowing
        low, high = (limit[rows] for limit in self.timeline.shifts)
        shifts = rng.integers(-(-low // windowing.frame), high // windowing.frame, endpoint=True)
        # A short recording is answered where it lies, at the start of its window.
        is_long = windows.lengths[windows.recording] > windowing.size
        return shifts * (is_long | (rng.random(len(rows)) < 0.5))


def with_decoys(batch: Vectors, source: Volume, classes: int, rng: np.random.Generator) -> Vectors:
    """The batch with some images flipped, each way of flipping a class counting as another class.

    Layers that must tell more shapes apart give features that serve classes they have never seen.
    """
    flips = rng.integers(1, FLIPS, len(batch)) * (rng.random(len(batch)) < DECOY_SHARE)
    images = batch.x.reshape(len(batch), source.height, source.width, -1).copy()
    for axis in (1, 2):
        chosen = flips & axis != 0
        images[chosen] = np.flip(images[chosen], axis)
    advice = batch.advice
    if advice:
        shares = np.eye(FLIPS, dtype=np.float32)[flips, :, None] * advice.shares[:, None]
        advice = replace(advice, shares=shares.reshape(len(batch), -1))
    return Vectors(images.reshape(len(batch), -1), batch.truth + classes * flips, advice)


def shuffled(rows: Integers, rng: np.random.Generator, size: int = BATCH) -> Iterator[Integers]:
    """Whole batches of the rows without end, an epoch after another."""
    waiting = rows[:0]
    while True:
        while len(waiting) < size:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:size]
        waiting = waiting[size:]
