"""From a classifier's outputs, of whatever sort, to each class's probability."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ni1000.golden.labels import index_labels, name_of
from ni1000.golden.train.guidance import tempering, usual_lead
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Floats, Integers
from ni1000.spec.shape import MAX_CLASSES

CONSISTENT = 0.95  # the share of a classifier's labels that its scores must explain


class Opinion(NamedTuple):
    shares: Floats  # samples x classes
    answer: Integers
    names: tuple[str, ...]  # empty if the file has none
    # The usual log-odds of the best class against the next, as a net gave them. A classifier that
    # gives labels has its own idea of a score, so has None.
    lead: float | None


def read_outputs(outputs: dict[str, Any]) -> Opinion:
    """``outputs`` are arrays of samples x values."""
    labels = [each[:, 0] for each in outputs.values() if _are_labels(each)]
    scores = [each for each in outputs.values() if each.dtype.kind == "f" and not _are_labels(each)]
    maps = [each[:, 0] for each in outputs.values() if isinstance(each.flat[0], dict)]
    names: tuple[str, ...] = ()
    if maps:  # skl2onnx's ZipMap
        names = tuple(map(name_of, maps[0][0]))
        scores = [np.array([[*row.values()] for row in maps[0]])]
    if not (labels or scores):
        raise InputError("no output has a class, or a score for each class, for every sample")
    if not scores:
        return _of_labels(labels[0])
    # A second output is mostly the net's features, which are many and are not probabilities.
    chosen = min(scores, key=lambda each: (not _are_shares(each), each.shape[1])).astype(float)
    if chosen.shape[1] > MAX_CLASSES:
        raise InputError(f"it has {chosen.shape[1]:,} outputs, but the most is {MAX_CLASSES:,}")
    if not np.isfinite(chosen.max(axis=1)).all():
        raise InputError("its scores are not finite for some samples: check --teacher-input")
    shares, lead = _shares(chosen)
    opinion = Opinion(shares.astype(np.float32), shares.argmax(axis=1), names, lead)
    return _with_labels(opinion, labels[0]) if labels else opinion


def _shares(scores: Floats) -> tuple[Floats, float]:
    is_bounded = scores.min() >= -1e-3 and scores.max() <= 1 + 1e-3
    if scores.shape[1] == 1:  # the second of two classes
        scores = np.hstack([1 - scores if is_bounded else 0 * scores, scores])
    if not is_bounded:
        return softmax(scores * tempering(lead := usual_lead(scores)), axis=1), lead
    # Probabilities are only ever sharpened, as AdaBoost's need.
    lead = usual_lead(logs := np.log(scores.clip(1e-9)))
    return softmax(logs * max(tempering(lead), 1), axis=1), lead


def _with_labels(opinion: Opinion, labels: Any) -> Opinion:
    """The labels name the scores. Where they disagree, as an SVM's votes may, the labels hold."""
    plain, classes = _of_labels(labels, least=1), opinion.shares.shape[1]
    counts = np.zeros((classes, len(plain.names)), np.int64)
    np.add.at(counts, (opinion.answer, plain.answer), 1)
    columns = counts.argmax(axis=0)
    if set(plain.names) <= set(opinion.names):
        columns = np.array([opinion.names.index(name) for name in plain.names])
    elif len(set(columns)) < len(columns) or counts.max(axis=0).sum() < CONSISTENT * len(labels):
        return _of_labels(labels)
    named = dict(zip(columns.tolist(), plain.names, strict=True))
    names = opinion.names or tuple(named.get(n, f"output {n}") for n in range(classes))
    answer, shares = columns[plain.answer], opinion.shares
    differ = np.flatnonzero(answer != opinion.answer)
    for_label, best = shares[differ, answer[differ]], shares[differ, opinion.answer[differ]]
    shares[differ, answer[differ]], shares[differ, opinion.answer[differ]] = best, for_label
    are_numbers = not opinion.names and all(name == str(n) for n, name in named.items())
    return Opinion(shares, answer, () if are_numbers else names, None)


def _of_labels(labels: Any, least: int = 2) -> Opinion:
    names, answer = index_labels(labels, len(labels))
    if len(names) < least:
        raise InputError(f"it answers {names[0]!r} for every sample: check --teacher-input")
    if len(names) > MAX_CLASSES:
        raise InputError(f"it gives {len(names):,} classes, but the most is {MAX_CLASSES:,}")
    shares = np.zeros((len(answer), len(names)), np.float32)
    shares[np.arange(len(answer)), answer] = 1
    return Opinion(shares, answer, names, None)


def _are_labels(values: Any) -> bool:
    if values.shape[1] > 1 or isinstance(values.flat[0], dict):
        return False
    if values.dtype.kind == "f":
        return bool(np.all(values == np.rint(values)) and 1 < values.max() < MAX_CLASSES)
    return values.dtype.kind in "biu" or isinstance(values.flat[0], str)


def _are_shares(scores: Floats) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-2))
