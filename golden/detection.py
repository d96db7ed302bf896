"""Scoring any model as an anomaly detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ni1000.golden.defaults import NORMAL_CLASS
from ni1000.golden.kinds import answer_stages, head_inputs, is_detector, prototypes_of
from ni1000.golden.labels import class_indices, index_labels
from ni1000.golden.layers.distance import nearest_distance
from ni1000.golden.lazy import Rows
from ni1000.golden.model import Model, Samples
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE, Verdict
from ni1000.support.text import some


@dataclass(frozen=True)
class Detection:
    """A detector's scores. Each is None if the samples that it needs are lacking."""

    detected: float | None  # the share of the anomalies that raise an alarm
    false_alarms: float | None  # the share of the normal samples that do
    auc: float | None  # the chance that an anomaly seems stranger than a normal sample


def detect(
    model: Model, samples: Samples, labels: ArrayLike, normal: Sequence[str]
) -> tuple[Detection, NDArray[Any]]:
    """Score a model as a detector. An alarm is any answer but a normal class, identified.

    It also returns the labels, with the model's own name for any normal one that it lacks.
    """
    x = model._vectors(samples)
    names, places = index_labels(labels, len(x))
    which = class_indices(np.array(names, object), len(names), normal, "none")
    is_normal, own = (which != NONE)[places], _normal_classes(model, normal)
    known = class_indices(np.array(normal, object), len(normal), model.class_names, "none")
    if absent := [name for n, name in enumerate(normal) if n not in which and known[n] == NONE]:
        raise InputError(f"no sample has the label {some(absent)}: the labels are {some(names)}")
    answers = answer_stages(model.image, x)
    alarms = (answers["verdict"] != Verdict.IDENTIFIED) | ~np.isin(answers["class"], own)
    detected, false = (
        float(alarms[m].mean()) if m.any() else None for m in (~is_normal, is_normal)
    )
    area = auc(_strangeness(model, x, answers, own), is_normal)
    lacking = (which != NONE) & (known[which] == NONE)
    renamed = np.where(lacking, model.class_names[own[0]], np.array(names, object))
    return Detection(detected, false, area), renamed[places]


def auc(strangeness: Integers, is_normal: NDArray[np.bool_]) -> float | None:
    """The area under the ROC curve. A tie counts for half."""
    usual, odd = np.sort(strangeness[is_normal]), strangeness[~is_normal]
    if not (len(usual) and len(odd)):
        return None
    below = np.searchsorted(usual, odd, "left") + np.searchsorted(usual, odd, "right")
    return float(below.mean() / 2 / len(usual))


def _normal_classes(model: Model, normal: Sequence[str]) -> Integers:
    if is_detector(model.image):
        return np.zeros(1, np.int64)
    wanted = np.array([*normal, NORMAL_CLASS], object)
    found = class_indices(wanted, len(wanted), model.class_names, "none")
    found = found[:-1] if np.any(found[:-1] != NONE) else found
    if not np.any(found != NONE):
        raise InputError(f"the model has no class {some(normal)}, only {some(model.class_names)}")
    return np.unique(found[found != NONE])


def _strangeness(model: Model, x: Rows, answers: dict[str, Integers], own: Integers) -> Integers:
    """How far the nearest normal prototype is, or how far an MLP puts another class ahead."""
    if "sums" in answers:
        sums, mine = answers["sums"], np.isin(np.arange(len(model.class_names)), own)
        return sums[:, ~mine].max(axis=1, initial=sums.min()) - sums[:, mine].max(axis=1)
    image = prototypes_of(model.image)
    if not len(weights := image.weights[np.isin(image.label, own)]):
        raise InputError("the model has no prototype of a normal class")
    return nearest_distance(head_inputs(image, x), weights)
