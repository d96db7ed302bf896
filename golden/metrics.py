"""Accuracy, rejection and the paper's figure of merit (Table 2)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ni1000.golden.labels import Known, class_indices
from ni1000.golden.model import Model
from ni1000.spec.formats import Integers, largest_value
from ni1000.spec.packets import NONE, Verdict

ERROR_COST = 10  # one wrong answer costs as much as this many rejections


@dataclass(frozen=True)
class Evaluation:
    samples: int
    accuracy: float  # of every sample's best class, rejected or not
    rejected: float
    unknown: float  # the share of all samples with the verdict "unknown"; part of `rejected`
    fom: float  # 100 - % rejected - 10 x % accepted and wrong
    unknown_labels: int  # samples of a class that the model lacks; they count as wrong


def measure(classes: Integers, verdicts: Integers, truth: Integers) -> Evaluation:
    right, rejected = classes == truth, verdicts != Verdict.IDENTIFIED
    wrong = ~right & ~rejected
    return Evaluation(
        samples=len(truth),
        accuracy=float(right.mean()),
        rejected=float(rejected.mean()),
        unknown=float(np.mean(verdicts == Verdict.UNKNOWN)),
        fom=float(100 - 100 * (rejected.sum() + ERROR_COST * wrong.sum()) / len(truth)),
        unknown_labels=int((truth == NONE).sum()),
    )


def true_classes(model: Model, labels: ArrayLike, samples: int) -> Integers:
    """Each label's class index, or ``NONE`` for a class that the model lacks.

    At least one label must be of a known class, unless the model can answer "unknown".
    """
    known: Known = "none" if model.image.shape.kind.family.answers_unknown else "some"
    return class_indices(labels, samples, model.class_names, known)


def recalls(classes: Integers, truth: Integers, names: Sequence[str]) -> dict[str, float | None]:
    """For each class, the share of its samples that are classified as it; None if it has none."""
    total, right = (
        np.bincount(truth[rows], minlength=len(names)) for rows in (truth != NONE, truth == classes)
    )
    return {name: float(right[n] / total[n]) if total[n] else None for n, name in enumerate(names)}


def clipped_shares(model: Model, samples: ArrayLike) -> dict[str, float]:
    """For each feature, by name, the share of the samples in which it is clipped."""
    front_end, limit = model.front_end, largest_value(model.image.bits)
    clipped, count = np.zeros(front_end.scaled_width), 0
    for block in front_end.feature_blocks(samples):
        scaled = front_end.scaled(block).reshape(-1, len(clipped))
        clipped += (np.abs(np.rint(scaled)) > limit).sum(axis=0)
        count += len(scaled)
    names = front_end.feature_titles(own) if (own := model.columns.names) else front_end.titles(())
    return dict(zip(names, (clipped / count).tolist(), strict=True))


def worst(shares: dict[str, float], most: int) -> dict[str, float]:
    return {name: share for name, share in Counter(shares).most_common(most) if share}
