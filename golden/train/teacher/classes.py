"""Which of the teacher's outputs each label stands for, and what is then learned from both."""

import logging
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ni1000.golden.front_end.recordings import is_no_label
from ni1000.golden.labels import class_indices, from_values, index_labels, one_each
from ni1000.golden.notes import note
from ni1000.golden.train.checks import LABEL_ADVICE
from ni1000.golden.train.guidance import Advice
from ni1000.golden.train.teacher.outputs import Opinion
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE
from ni1000.support.text import some

log = logging.getLogger(__name__)

LABEL_SHARE = 0.5  # of what is learned from a sample that has a label
MOST_SHOWN = 64
LUCK = 2  # standard errors by which another order of the outputs must beat the expected one


class Labels(NamedTuple):
    names: tuple[str, ...]
    places: Integers  # each sample's index in names, or NONE if it has no label


class Match(NamedTuple):
    outputs: Integers  # for each label, the teacher's output that it stands for
    how: str  # empty if the labels are the outputs' own names or numbers
    doubted: tuple[str, ...] = ()  # labels that the answers would rather give other outputs


def read_labels(parts: list[tuple[Any, int]]) -> Labels:
    """From each part's labels, or None, and its number of samples. Training comes first."""
    each: list[Any] = []
    for labels, count in parts:
        array = np.full(count, None) if labels is None else one_each(labels, count)
        own = array.ravel().tolist()
        if not each and not any(map(is_no_label, own)) and len(set(own)) == 1:
            # As from a folder named "unlabelled", or a column of remarks.
            note(f"every sample has the label {some([str(own[0])])}, so the labels are not used")
            own = [None] * count
        each += own
    known = [n for n, label in enumerate(each) if not is_no_label(label)]
    found, places = [each[n] for n in known], np.full(len(each), NONE)
    names, places[known] = index_labels(from_values(found), len(found))
    return Labels(names, places)


def match(labels: Labels, opinion: Opinion) -> Match:
    """Find the teacher's output for each label.

    It goes by the teacher's own names, or else its outputs' numbers, or else the labels in order.
    The teacher's answers overrule the last two, if they plainly show another order.
    """
    names, classes, known = labels.names, opinion.shares.shape[1], labels.places != NONE
    if len(names) > classes:
        advice = "write a missing label as NaN" if "-1" in names else LABEL_ADVICE
        raise InputError(
            f"it has {classes} classes, but the labels have {len(names):,}, {some(names)}: {advice}"
        )
    own = opinion.names or tuple(map(str, range(classes)))
    expected = class_indices(np.array(names, object), len(names), own, "none")
    is_named = NONE not in expected and len(set(expected)) == len(names)
    if is_named and opinion.names:
        return Match(expected, "")
    counts = np.zeros((len(names), classes), np.int64)
    np.add.at(counts, (labels.places[known], opinion.answer[: len(known)][known]), 1)
    best = linear_sum_assignment(counts, maximize=True)[1]
    if not is_named and len(names) < classes:
        return Match(best, "by its answers")
    expected = expected if is_named else np.arange(classes)
    moved = np.flatnonzero(best != expected)
    hits, before = (counts[moved, each[moved]].sum() for each in (best, expected))
    is_better = hits > before and 2 * hits > (total := counts[moved].sum())
    if is_better and hits - before >= LUCK * math.sqrt(total):
        return Match(best, "by its answers")
    doubted = tuple(names[n] for n in moved) if is_better else ()
    return Match(expected, "" if is_named else "in sorted order", doubted)


def classes_of(labels: Labels, opinion: Opinion) -> tuple[tuple[str, ...], Integers]:
    """The names, in the order of the teacher's outputs, and each label's class or ``NONE``."""
    outputs, how, doubted = match(labels, opinion)
    named = dict(zip(outputs.tolist(), labels.names, strict=True))
    for n in range(opinion.shares.shape[1]):
        name = opinion.names[n] if opinion.names else str(n)
        while n not in named and name in named.values():
            name = f"output {name}"
        named.setdefault(n, name)
    names = tuple(named[n] for n in sorted(named))
    listed = ", ".join(some([name]) for name in names[:MOST_SHOWN])
    listed += ", ..." * (len(names) > MOST_SHOWN) + f", matched to the labels {how}" * bool(how)
    log.info("The teacher's %d classes are %s", len(names), listed)
    if doubted:
        note(
            f"the teacher may have {some(doubted)} in another order, but the labels are too few "
            "to tell: label more samples of those"
        )
    return names, with_outputs(labels, outputs)


def with_outputs(labels: Labels, outputs: Integers) -> Integers:
    known, truth = labels.places != NONE, labels.places.copy()
    truth[known] = outputs[truth[known]]
    return truth


def advise(opinion: Opinion, truth: Integers) -> Advice:
    """``truth`` has the classes of the first samples, or ``NONE``."""
    rows, shares = np.flatnonzero(truth != NONE), opinion.shares.copy()
    shares[rows] *= 1 - LABEL_SHARE
    shares[rows, truth[rows]] += LABEL_SHARE
    return Advice(shares, opinion.answer, np.isin(np.arange(len(shares)), rows))
