"""Choosing an MLP's reject threshold, or an anomaly detector's radius."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.front_end.recordings import distinct_names
from ni1000.golden.kinds import answer_stages, is_detector, mlp_of
from ni1000.golden.metrics import ERROR_COST, true_classes
from ni1000.golden.model import Model, Samples
from ni1000.golden.notes import note
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.support.text import some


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


def alarm_radius(distances: Integers, share: float) -> int:
    """The least radius that a new normal sample lies outside with a chance of at most ``share``.

    A new one is as likely to take any rank among these. With too few, the radius takes in them all.
    """
    count = len(distances)
    if (rank := math.ceil(round((count + 1) * (1 - share), 6))) > count and share:
        note(
            f"{count:,} samples are too few to set the radius for {share:.2%} false alarms: "
            f"expect up to {1 / (count + 1):.1%}, or give {math.ceil(1 / share):,} or more"
        )
    return int(np.sort(distances)[min(rank, count) - 1]) + 1


def choose_threshold(
    model: Model, samples: Samples, labels: ArrayLike | None, share: float | None
) -> int:
    """The threshold that rejects a ``share`` of the samples, or has the best figure of merit."""
    if is_detector(model.image):
        assert share is not None
        if len(names := distinct_names(labels)) > 1:
            raise InputError(
                f"the radius is set by normal samples, but the labels are {some(names)}"
            )
        distances = answer_stages(model.image, model._vectors(samples))["distances"][:, 0]
        return min(alarm_radius(distances, share), model.image.shape.radius_limit)
    answers = answer_stages(mlp_of(model.image), model._vectors(samples))
    if share is not None:
        return rejecting_threshold(answers["margin"], share)
    assert labels is not None
    truth = true_classes(model, labels, len(answers["class"]))
    return best_threshold(answers["margin"], answers["class"] == truth)
