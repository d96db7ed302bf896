"""Accuracy, rejection and the paper's figure of merit (Table 2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.kinds import answer_stages, mlp_of
from ni1000.golden.labels import Known, class_indices
from ni1000.golden.model import Model
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE, Verdict

ERROR_COST = 10  # in rejections


@dataclass(frozen=True)
class Evaluation:
    samples: int
    accuracy: float  # of every sample's best class, rejected or not
    rejected: float
    unknown: float  # the part of `rejected` with that verdict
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
    """Each label's class. Only a model that can answer "unknown" is tried on strangers alone."""
    known: Known = "none" if model.image.shape.kind.has_prototypes else "some"
    return class_indices(labels, samples, model.class_names, known)


def evaluate(model: Model, samples: ArrayLike, labels: ArrayLike) -> Evaluation:
    """Score the integer model on labelled samples."""
    answers = model.classify(samples)
    truth = true_classes(model, labels, len(answers.classes))
    return measure(answers.classes, answers.verdicts, truth)


def best_threshold(margins: Integers, right: NDArray[np.bool_]) -> int:
    """The lowest reject threshold that gives these samples their highest figure of merit."""
    values, position = np.unique(margins, return_inverse=True)
    saved = np.cumsum(np.bincount(position, np.where(right, -1, ERROR_COST - 1)))
    return int(values[saved.argmax()]) + 1 if saved.max() > 0 else 0


def rejecting_threshold(margins: Integers, share: float) -> int:
    """The lowest threshold that rejects as many samples as it can, up to ``share`` of them."""
    most = min(int(round(share * len(margins), 6)), len(margins) - 1)
    rejected = margins[margins < np.sort(margins)[most]]
    return int(rejected.max(initial=-1)) + 1


def choose_threshold(
    model: Model, samples: ArrayLike, labels: ArrayLike | None, share: float | None
) -> int:
    """The threshold that rejects a ``share`` of the samples, or else has the best FOM on them."""
    answers = answer_stages(mlp_of(model.image), model.encode(samples))
    if share is not None:
        return rejecting_threshold(answers["margin"], share)
    assert labels is not None
    truth = true_classes(model, labels, len(answers["class"]))
    return best_threshold(answers["margin"], answers["class"] == truth)
