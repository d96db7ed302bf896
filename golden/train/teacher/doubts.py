"""Warnings of a teacher whose answers look like noise, which mostly means a wrong scale."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy

from ni1000.golden.notes import note
from ni1000.golden.train.teacher.classes import Labels, match, with_outputs
from ni1000.golden.train.teacher.outputs import Opinion
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.packets import NONE

USUAL_FORMULAS = (
    "x",
    "x/255",
    "x/127.5 - 1",
    "x/32768",
    "(x - mean) / std",
    "(x - min) / (max - min)",
    "(x/255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]",  # ImageNet's
)
JUDGED, JUDGED_VALUES = (100, 1000), 1 << 21  # the samples that each of those is tried on
ENOUGH_LABELS = 20
LEAST_SKILL = 0.2  # of the way from guessing to no errors
CLEAR_GAIN = 0.02  # in accuracy, beside two standard errors, before another formula is advised
LEAST_VARIETY = 0.25  # of the way from one class to all of them, equally often
CLEAR_VARIETY = 1.15  # the factor by which another formula must raise that variety
LEADS = (0.2, 200.0)  # a trained net's usual log-odds of its best class are well within these
ALIKE = 0.98
NOISE = "the teacher's answers look like noise"
ADVICE = "check --teacher-input, which says how its inputs are scaled"

Ask = Callable[[str, Integers], Opinion]  # from a formula and the rows to ask about


def note_noise(opinion: Opinion, labels: Labels, ask: Ask, size: int, is_unscaled: bool) -> None:
    """A sample has ``size`` values. ``is_unscaled`` is for images or signals with no formula."""
    most = int(np.clip(JUDGED_VALUES // size, *JUDGED))
    known = np.flatnonzero(labels.places != NONE)
    if len(known) >= ENOUGH_LABELS and len(labels.names) > 1:
        doubt = _by_labels(opinion, labels, known, ask, most)
    else:
        doubt = _by_answers(opinion, len(labels.places), ask, most, is_unscaled)
    if doubt:
        note(doubt)


def _by_labels(
    opinion: Opinion, labels: Labels, known: Integers, ask: Ask, most: int
) -> str | None:
    right, places = _right(opinion, labels), labels.places[known]
    recall = np.mean(np.bincount(places, right[known]) / np.bincount(places))
    chance, rows, scores = 1 / len(labels.names), known[:: 1 + len(known) // most], {}
    for formula, other in _others(ask, rows):
        own, its = right[rows], _right(other, Labels(labels.names, labels.places[rows]))
        if its.mean() - own.mean() > CLEAR_GAIN + 2 * np.sum(its != own) ** 0.5 / len(rows):
            scores[formula] = its.mean()
    accuracy, advice = right[known].mean(), ADVICE
    if best := max(scores, key=scores.__getitem__, default=None):
        advice = f"with --teacher-input '{best}' it scores about {scores[best]:.0%}"
    if recall < chance + LEAST_SKILL * (1 - chance):
        return f"{NOISE}, as {accuracy:.1%} are right: {advice}"
    return f"the teacher scores {accuracy:.1%}, but {advice}" if best else None


def _by_answers(opinion: Opinion, count: int, ask: Ask, most: int, is_unscaled: bool) -> str | None:
    classes, answer, lead = opinion.shares.shape[1], opinion.answer[:count], opinion.lead
    if _variety(answer) < 1 + LEAST_VARIETY * (min(classes, count) - 1):
        share = np.bincount(answer).max() / count
        fault = f"it gives one of its {classes} classes for {share:.0%} of the samples"
        return f"{NOISE}, as {fault}: unless that is so, {ADVICE}"
    if lead is not None and lead < LEADS[0]:
        return f"{NOISE}, as it hardly prefers any class: {ADVICE}"
    is_huge, rows = (lead or 0) > LEADS[1], np.arange(0, count, 1 + count // most)
    others = [each for _, each in _others(ask, rows)] if is_huge or is_unscaled else []
    sound = [each.answer for each in others if each.lead is None or 1 < each.lead < LEADS[1]]
    if is_huge:
        # A net of rectifiers may answer alike at any scale.
        is_harmless = any(np.mean(each == answer[rows]) >= ALIKE for each in sound)
        return None if is_harmless else f"{NOISE}, as its scores are huge: {ADVICE}"
    if any(_variety(each) > CLEAR_VARIETY * _variety(answer[rows]) for each in sound):
        return f"the teacher's answers are more varied if its inputs are scaled: {ADVICE}"
    return None


def _others(ask: Ask, rows: Integers) -> Iterator[tuple[str, Opinion]]:
    for formula in USUAL_FORMULAS:
        with suppress(InputError):  # it may not suit the channels, or may overflow
            yield formula, ask(formula, rows)


def _variety(answer: Integers) -> float:
    """The number of classes, if those were equally common."""
    return float(np.exp(entropy(np.bincount(answer))))


def _right(opinion: Opinion, labels: Labels) -> NDArray[np.bool_]:
    """If the outputs have fewer classes than the labels, as labels alone may, none is right."""
    if opinion.shares.shape[1] < len(labels.names):
        return np.zeros(len(labels.places), bool)
    truth = with_outputs(labels, match(labels, opinion).outputs)
    return truth == opinion.answer[: len(truth)]
