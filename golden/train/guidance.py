"""What a teacher adds to the examples, in plain arrays. ``teacher/`` makes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.metrics import Evaluation
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.layer_shape import LayerShape

# Scores are scaled so that the usual lead of the best class is within this range. Far larger leads
# would hide the other classes, and far smaller ones the best.
LEADS = (1.0, 6.0)


@dataclass(frozen=True, eq=False)
class Advice:
    """What to learn from each of some samples, by the teacher's scores and any label."""

    shares: Floats  # samples x classes: the probabilities to learn
    answer: Integers  # the teacher's class
    labelled: NDArray[np.bool_]  # if not, the sample's true class is taken to be that answer

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Advice":
        return Advice(self.shares[rows], self.answer[rows], self.labelled[rows])

    @classmethod
    def joined(cls, parts: Sequence["Advice"]) -> "Advice":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


class Variants(NamedTuple):
    """Further rows of a table, which only the teacher has judged."""

    values: Floats
    advice: Advice
    parents: Integers  # rows x 2: the samples that each is made from


class DotLayer(NamedTuple):
    """An ordinary layer, of dot products. Its weights are in the order of a ``LayerImage``'s."""

    shape: LayerShape
    weights: Floats
    bias: Floats


class Start(NamedTuple):
    """An ordinary net to start from, and what it takes for some of the samples."""

    layers: tuple[DotLayer, ...]  # the last is the output layer
    rows: Integers
    inputs: Floats


@dataclass(frozen=True, eq=False)
class Guidance:
    """All that training takes from a teacher."""

    advice: Advice
    variants: Variants | None
    spec: str | None  # the teacher's layers, if it is a chain of the core's
    start: Start | None


@dataclass(frozen=True)
class Comparison(Evaluation):
    """A hold-out's scores beside the teacher's. With no labels, those are against its answers."""

    has_labels: bool
    teacher_accuracy: float
    agreement: float


def usual_lead(scores: Floats) -> float:
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return float(np.median(best - second))


def tempering(lead: float) -> float:
    """The factor on scores that have this usual lead."""
    return float(np.clip(lead, *LEADS) / lead) if 0 < lead < np.inf else 1.0
