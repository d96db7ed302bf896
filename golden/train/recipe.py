"""From labelled samples to a model."""

import sys
from dataclasses import replace
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ni1000.golden.features import canonical_name, count
from ni1000.golden.float_mlp import FloatMlp
from ni1000.golden.front_end import as_samples, feature_blocks
from ni1000.golden.labels import index_labels
from ni1000.golden.metrics import Evaluation, best_threshold, measure
from ni1000.golden.model import Model, answer_stages
from ni1000.golden.quantise import quantise
from ni1000.golden.train.descent import Round, Vectors, class_sums, descend
from ni1000.golden.train.scaling import fit_front_end
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS, Integers
from ni1000.spec.image import MAX_NEURONS, Image, Shape
from ni1000.spec.presets import DEFAULT_HIDDEN
from ni1000.spec.words import check_range

HOLD_OUT = 0.1
MAX_SEED = 2**63 - 1


def train(
    samples: ArrayLike,
    labels: ArrayLike,
    *,
    hidden: int = DEFAULT_HIDDEN,
    features: str = "raw",
    bits: int = DEFAULT_BITS,
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Train a City Block MLP for the core. One seed gives one model on one machine.

    A tenth of each class is held out, to stop the training and to choose the reject threshold.
    ``progress`` reports on standard error.
    """
    return train_and_score(
        samples, labels, hidden=hidden, features=features, bits=bits, seed=seed, progress=progress
    )[0]


def train_and_score(
    samples: ArrayLike,
    labels: ArrayLike,
    *,
    hidden: int,
    features: str,
    bits: int,
    seed: int,
    progress: bool,
) -> tuple[Model, Evaluation]:
    """The model, and how its integers do on the hold-out."""
    array, features = as_samples(samples), canonical_name(features)
    names, truth = index_labels(labels, len(array))
    check_range("hidden", hidden, 1, MAX_NEURONS)
    check_range("bits", bits, MIN_BITS, MAX_BITS)
    check_range("seed", seed, 0, MAX_SEED)
    shape = Shape(int(bits), count(features, array.shape[1:]), int(hidden), len(names))
    rng = np.random.default_rng(seed)
    held = choose_hold_out(truth, rng)

    values = np.concatenate(list(feature_blocks(features, array)))
    front_end = fit_front_end(values[~held], features, array.shape[1:], shape.bits)
    x = front_end.quantise(values, shape.bits)
    training, hold_out = Vectors(x[~held], truth[~held]), Vectors(x[held], truth[held])
    # The products are small: threads would cost time, and tie the result to their number.
    with threadpool_limits(1), _progress_bar(progress) as bar:

        def show(latest: Round) -> None:
            status = f"hold-out loss {latest.loss:.4f}, accuracy {latest.accuracy:.2%}"
            bar.set_postfix_str(status, refresh=False)
            bar.update()

        net = descend(shape, training, hold_out, rng, show)
    image = quantise(_centre_scores(net, hold_out.x), shape.bits)
    image = replace(image, threshold=_threshold(image, hold_out))
    answers = answer_stages(image, hold_out.x)
    return (
        Model(front_end=front_end, class_names=names, image=image),
        measure(answers["class"], answers["verdict"], hold_out.truth),
    )


def choose_hold_out(truth: Integers, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A mask of a tenth of each class: at least one sample, but never a class's only one."""
    held = np.zeros(len(truth), bool)
    for members in (np.flatnonzero(truth == index) for index in np.unique(truth)):
        size = min(max(1, round(HOLD_OUT * len(members))), len(members) - 1)
        held[rng.choice(members, size, replace=False)] = True
    if not held.any():
        raise ValueError("every class has only one sample, so none can be held out")
    return held


def _progress_bar(shown: bool) -> "tqdm[NoReturn]":
    seconds = 0.1 if sys.stderr.isatty() else 5  # a log file keeps every update
    return tqdm(desc="Training", unit=" rounds", mininterval=seconds, disable=not shown)


def _centre_scores(net: FloatMlp, x: Integers) -> FloatMlp:
    """Cross-entropy leaves the sums' common level free: put the usual winner above one half."""
    top_two = np.sort(class_sums(net, x), axis=1)[:, -2:]
    return replace(net, output_bias=net.output_bias - np.median(top_two.mean(axis=1)))


def _threshold(image: Image, hold_out: Vectors) -> int:
    answers = answer_stages(image, hold_out.x)
    return best_threshold(answers["margin"], answers["class"] == hold_out.truth)
