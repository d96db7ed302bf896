"""A trainer for each family of models, and the one way to find it.

A family's trainer is the module here that is named ``kind.family.name``. It defines the three
functions of ``Trainer``. Nothing else in training tests the kind, so a new family needs no other
change: ``train`` passes on its options by name.
"""

from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.kinds import answer_stages
from ni1000.golden.metrics import Evaluation, measure
from ni1000.golden.train.examples import Examples, Vectors
from ni1000.golden.train.guidance import Comparison
from ni1000.golden.train.progress import Progress
from ni1000.spec.formats import Integers
from ni1000.spec.image import Image
from ni1000.spec.kinds import Kind
from ni1000.spec.layer_shape import LayerShape
from ni1000.spec.shape import Shape

Limits = dict[str, tuple[int, int]]  # each option's lowest and highest value
FLAG = (0, 1)  # in place of those, for an option that is true or false
PLAIN_OPTIONS = ("hidden", "ensemble", "inputs")  # of an MLP with no layers
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Options:
    """Options that have been checked."""

    kind: Kind
    bits: int
    seed: int
    augment: bool
    own: dict[str, int]  # those of the family's own options that the user gave
    layers: tuple[LayerShape, ...] = ()
    distances: int = 2
    false_alarms: float = 0.0  # of an anomaly detector


@dataclass(frozen=True)
class Fitted:
    """What a trainer returns."""

    front_end: FrontEnd
    image: Image
    hold_out: Evaluation | None  # the integer model's scores; None if nothing could be held out
    choices: dict[str, Any]  # for ``ni1000 train`` to report, by their JSON keys


class Trainer(Protocol):
    def limits(self, kind: Kind, width: int, bits: int) -> Limits:
        """The integer options that this kind takes, for samples of ``width`` features."""

    def shape(self, examples: Examples, options: Options) -> Shape:
        """The largest model that ``fit`` may give, with defaults for the options not given.

        Raises ``InputError`` if options that are each within their limits do not go together.
        """

    def fit(self, examples: Examples, shape: Shape, options: Options, step: Progress) -> Fitted:
        """Train. Take all randomness from ``options.seed``, and never learn validation data."""


def trainer_of(kind: Kind) -> Trainer:
    return cast(Trainer, import_module(f"{__name__}.{kind.family.name}"))


def score(image: Image, hold_out: Vectors) -> Evaluation | None:
    """How the integer model does on a hold-out, or None if that is empty."""
    if not len(hold_out):
        return None
    answers = answer_stages(image, hold_out.x)
    return judge(answers["class"], answers["verdict"], hold_out)


def judge(classes: Integers, verdicts: Integers, hold_out: Vectors) -> Evaluation:
    """With a teacher, a ``Comparison``. If some samples have labels, only those are scored."""
    truth, advice = hold_out.truth, hold_out.advice
    if advice is None:
        return measure(classes, verdicts, truth)
    rows = advice.labelled | (not advice.labelled.any())
    return Comparison(
        **asdict(measure(classes[rows], verdicts[rows], truth[rows])),
        has_labels=bool(advice.labelled.any()),
        teacher_accuracy=float(np.mean(advice.answer[rows] == truth[rows])),
        agreement=float(np.mean(classes == advice.answer)),
    )
