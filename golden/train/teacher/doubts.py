"""Warnings of a teacher whose answers look like noise, which mostly means a wrong scale."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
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
    "(x - mean) / std",
    "(x - min) / (max - min)",
    "(x/255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]",  # ImageNet's
)
JUDGED = 1000
ENOUGH_LABELS = 20
LEAST_SKILL = 0.2  # of the way from guessing to no errors
CLEAR_GAIN = 0.02  # in accuracy, beside two standard errors, before another formula is advised
LEAST_VARIETY = 0.25  # of the way from one class to all of them, equally often
LEADS = (0.2, 200.0)  # a trained net's usual log-odds of its best class are well within these
ADVICE = "check --teacher-input, which says how its inputs are scaled"

Ask = Callable[[str, Integers], Opinion]  # from a formula and the rows to ask about


def note_noise(opinion: Opinion, labels: Labels, ask: Ask) -> None:
    known, classes = np.flatnonzero(labels.places != NONE), opinion.shares.shape[1]
    if len(known) >= ENOUGH_LABELS and len(labels.names) > 1:
        _judge_by_labels(opinion, labels, known, ask)
        return
    counts = np.bincount(opinion.answer[: len(labels.places)])
    if np.exp(entropy(counts)) < 1 + LEAST_VARIETY * (min(classes, counts.sum()) - 1):
        share = counts.max() / counts.sum()
        fault = f"it gives one of its {classes} classes for {share:.0%} of the samples"
        note(f"the teacher's answers look like noise, as {fault}: unless that is so, {ADVICE}")
    elif opinion.lead < LEADS[0]:
        note(f"the teacher's answers look like noise, as it hardly prefers any class: {ADVICE}")
    elif opinion.lead > LEADS[1]:
        note(f"the teacher's scores are very large, as when its inputs are too: {ADVICE}")


def _judge_by_labels(opinion: Opinion, labels: Labels, known: Integers, ask: Ask) -> None:
    right = _right(opinion, labels)[known]
    recall = np.mean(np.bincount(labels.places[known], right) / np.bincount(labels.places[known]))
    chance, rows = 1 / len(labels.names), known[:: 1 + len(known) // JUDGED]
    own, scores = _right(opinion, labels)[rows], {}
    for formula in USUAL_FORMULAS:
        with suppress(InputError):  # it may not suit the channels, or may overflow
            other = _right(ask(formula, rows), Labels(labels.names, labels.places[rows]))
            if other.mean() - own.mean() > CLEAR_GAIN + 2 * np.sum(other != own) ** 0.5 / len(rows):
                scores[formula] = other.mean()
    advice = ADVICE
    if best := max(scores, key=scores.__getitem__, default=None):
        advice = f"with --teacher-input '{best}' it scores about {scores[best]:.0%}"
    if recall < chance + LEAST_SKILL * (1 - chance):
        note(f"the teacher's answers look like noise, as {right.mean():.1%} are right: {advice}")
    elif best:
        note(f"the teacher scores {right.mean():.1%}, but {advice}")


def _right(opinion: Opinion, labels: Labels) -> Integers:
    return with_outputs(labels, match(labels, opinion)[0]) == opinion.answer[: len(labels.places)]
