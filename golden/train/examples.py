"""The labelled samples to train on, and which of them are held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.coding import Coding
from ni1000.golden.front_end.encoding import feature_blocks
from ni1000.golden.front_end.features import count
from ni1000.golden.front_end.samples import is_row
from ni1000.golden.train.guidance import Advice, Guidance
from ni1000.golden.train.timeline import Timeline
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.words import ceil_div

HOLD_OUT = 0.1
FOLDS = 5
ENOUGH_HELD = 1000  # held-out samples that are enough to choose between trials

Mask = NDArray[np.bool_]  # chooses samples, such as those that are held out
Wanted = Integers | Floats  # each sample's class, or else samples x classes of probabilities


@dataclass(frozen=True, eq=False)
class Examples:
    """Samples as the user gave them, except that a table's have been through its ``coding``."""

    samples: Any  # an array, or for windows a Lazy
    truth: Integers  # each sample's index in class_names
    class_names: tuple[str, ...]
    features: str
    given: int  # how many of the samples are training data; validation data follow them
    sample_shape: tuple[int, ...]  # as the user gave a sample
    coding: Coding = field(default_factory=Coding)
    timeline: Timeline | None = None  # if the samples are windows: steps x features, in integers
    guidance: Guidance | None = None  # a teacher's
    channels_first: bool = False  # whether the user gave the samples' last axis first

    @property
    def width(self) -> int:
        """The number of features of a sample."""
        return count(self.features, self.samples.shape[1:])

    @property
    def is_table(self) -> bool:
        """Whether the features are the columns of a table, and not those of an image."""
        return self.features == "raw" and is_row(self.sample_shape) and not self.timeline

    @cached_property
    def values(self) -> Floats:
        """Samples x features."""
        return all_features(self.features, self.samples)

    def vectors(self, x: NDArray[Any]) -> "Vectors":
        """``x`` has a row for each sample."""
        return Vectors(x, self.truth, self.guidance.advice if self.guidance else None)

    def hold_outs(self, rng: np.random.Generator, folds: bool = False) -> list[Mask]:
        """The validation data if there are any, and otherwise one hold-out or several folds."""
        if self.given < len(self.truth):
            return [np.arange(len(self.truth)) >= self.given]
        if self.timeline:
            return [self.timeline.hold_out(self.truth, HOLD_OUT, rng)]
        return choose_folds(self.truth, rng) if folds else [choose_hold_out(self.truth, rng)]

    def apart_from(self, held: Mask) -> Mask:
        """The samples that may be learned beside this hold-out."""
        return self.timeline.apart_from(held) if self.timeline else ~held


@dataclass(frozen=True)
class Vectors:
    """Samples after the front end, with their classes."""

    x: Any  # integers, unless a study leaves them unrounded. Those of windows are Lazy
    truth: Integers
    advice: Advice | None = None

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> "Vectors":
        if len(parts) == 1:
            return parts[0]
        x, truth = (np.concatenate([getattr(v, name) for v in parts]) for name in ("x", "truth"))
        advice = [each.advice for each in parts if each.advice]
        return cls(x, truth, Advice.joined(advice) if advice else None)

    @property
    def wanted(self) -> Wanted:
        return self.advice.shares if self.advice else self.truth

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Vectors":
        return Vectors(self.x[rows], self.truth[rows], self.advice and self.advice[rows])


def all_features(name: str, samples: NDArray[Any]) -> Floats:
    # A mean rounds differently in another memory order, and so would give another model.
    return np.ascontiguousarray(np.concatenate(list(feature_blocks(name, samples))))


def choose_hold_out(truth: Integers, rng: np.random.Generator) -> Mask:
    """A tenth of each class: at least one sample, but never a class's only one."""
    held = np.zeros(len(truth), bool)
    for members in (np.flatnonzero(truth == index) for index in np.unique(truth)):
        size = min(max(1, round(HOLD_OUT * len(members))), len(members) - 1)
        held[rng.choice(members, size, replace=False)] = True
    return held


def choose_folds(truth: Integers, rng: np.random.Generator) -> list[Mask]:
    """Disjoint fifths of each class, as many as it takes to hold out ``ENOUGH_HELD`` samples.

    A class's only sample is never held out.
    """
    order = np.lexsort((rng.random(len(truth)), truth))
    order = order[np.bincount(truth)[truth[order]] > 1]
    fold = np.full(len(truth), -1)
    fold[order] = np.arange(len(order)) % FOLDS
    folds = min(ceil_div(ENOUGH_HELD * FOLDS, len(truth)), FOLDS, len(order))
    return [fold == number for number in range(folds)]
