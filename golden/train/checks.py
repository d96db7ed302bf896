"""Warnings about a model that has trained, but is unlikely to be what the user wants."""

import math

import numpy as np

from ni1000.golden.metrics import Evaluation
from ni1000.golden.notes import note
from ni1000.golden.train.examples import Examples
from ni1000.golden.train.guidance import Comparison

ENOUGH_HELD = 5
ENOUGH_AGREEMENT = 0.96
LUCK = 2  # standard errors by which a hold-out must beat guessing
LABEL_ADVICE = "check that the labels are the right column (--label)"


def note_lag(examples: Examples, hold_out: Evaluation | None) -> None:
    """Warn if a model of the teacher's shape often disagrees with the teacher.

    A narrow layer of city block products can learn less than one of dot products.
    """
    has_its_shape = examples.guidance and examples.guidance.start
    if has_its_shape and isinstance(hold_out, Comparison) and hold_out.agreement < ENOUGH_AGREEMENT:
        note(
            f"the model agrees with the teacher on only {hold_out.agreement:.1%} of the hold-out: "
            "wider layers than the teacher's may do better, so try --layers auto"
        )


def note_doubts(examples: Examples, hold_out: Evaluation | None) -> None:
    """Warn of a single class, of a score that guessing could get, and of too many rejections."""
    if len(examples.class_names) == 1:
        name = examples.class_names[0][:60]
        note(f"every sample is of one class, {name!r}: unless you mean that, {LABEL_ADVICE}")
        return
    if hold_out is None or hold_out.samples < ENOUGH_HELD:
        return
    # Without validation data, the hold-out has the classes in the same shares as all the samples.
    truth = examples.truth[examples.given if examples.given < len(examples.truth) else 0 :]
    guess = np.bincount(truth).max() / len(truth)
    luck = LUCK * math.sqrt(guess * (1 - guess) / hold_out.samples)
    if hold_out.accuracy < min(guess + luck, 1):
        note(
            f"the hold-out scores {hold_out.accuracy:.1%} on {hold_out.samples:,} samples, which "
            "is no better than guessing, within chance: the commonest class alone scores "
            f"{guess:.1%}; {LABEL_ADVICE}"
        )
    if hold_out.rejected > 0.5:
        note(
            f"the model would reject most samples, as it does {hold_out.rejected:.1%} of the "
            "hold-out; it still gives their best class"
        )
