"""The trainer of City Block MLPs and their ensembles, for tables and for images."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ni1000.golden.defaults import DEFAULT_HIDDEN, DEFAULT_INPUTS
from ni1000.golden.float_mlp import average
from ni1000.golden.front_end import mixtures
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.kinds import answer_stages
from ni1000.golden.metrics import ERROR_COST, Evaluation
from ni1000.golden.quantise import quantise, sum_unit
from ni1000.golden.train.deep.course import Course
from ni1000.golden.train.examples import Examples, Mask, Vectors
from ni1000.golden.train.front_end.fitting import fit_front_ends
from ni1000.golden.train.heads import Fitted, Limits, Options, judge, score
from ni1000.golden.train.layers.descent import CROSS_ENTROPY, LossFunction, descend_member
from ni1000.golden.train.layers.network import Network, Parameters, city_block_network, levelled
from ni1000.golden.train.layers.trials import StandIns, Trials
from ni1000.golden.train.progress import Progress
from ni1000.spec.errors import InputError
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import MARGIN, MIN_BITS, Floats
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Verdict
from ni1000.spec.shape import MAX_NEURONS, Shape
from ni1000.spec.words import check_range

# With fewer samples than this, the hold-out is worth learning too, and a second descent is quick.
FEW_SAMPLES = 3000
# The prior on the line from a margin to the log-odds of being right. Cross-entropy makes the two
# about equal, so the means are a slope of 1 and an intercept of 0.
PRIOR_MEANS = np.array([1.0, 0.0])
PRIOR_SIGMAS = np.array([0.5, 1.0])
# With seven values for a pixel, finer steps gain more than clipping the brightest loses.
COARSE_ZOOM = 1.5


def limits(kind: Kind, width: int, bits: int) -> Limits:
    inputs = width, max(width, mixtures.MAX_INPUTS)
    return {"hidden": (1, MAX_NEURONS), "ensemble": (1, MAX_NEURONS), "inputs": inputs}


def shape(examples: Examples, options: Options) -> Shape:
    classes, layers = len(examples.class_names), options.layers
    if layers:
        inputs = layers[-1].output.size
        return Shape(options.bits, inputs, 0, classes, options.kind, 0, layers, options.distances)
    neurons = options.own.get("hidden", DEFAULT_HIDDEN) * options.own.get("ensemble", 1)
    check_range("hidden x ensemble", neurons, 1, MAX_NEURONS)
    width = examples.width
    inputs = options.own.get("inputs", max(width, DEFAULT_INPUTS) if examples.is_table else width)
    if inputs != width and not examples.is_table:
        raise InputError("inputs widens a table; for images, choose the features")
    return Shape(options.bits, inputs, neurons, classes, options.kind, distances=options.distances)


def fit(
    examples: Examples,
    shape: Shape,
    options: Options,
    step: Progress,
    loss: LossFunction = CROSS_ENTROPY,
) -> Fitted:
    """Fit the front end, descend, quantise, and choose the threshold."""
    if shape.layers:
        return _fit_layers(examples, shape, options, step)
    seed, count = options.seed, options.own.get("ensemble", 1)
    rng = np.random.default_rng(seed)
    network = city_block_network(replace(shape, neurons=shape.neurons // count))
    hold_outs = choose_hold_outs(examples, rng)

    front_ends = front_ends_for(examples, hold_outs[0], shape, rng)
    setup = Trials(network, loss, seed, step).run(examples, hold_outs, front_ends, options.augment)
    members = [
        descend_member(setup.network, loss, setup.schedule, seed, member, step)
        for member in range(count)
    ]
    image = quantise_members(setup.network, members, setup.typical)
    image, hold_out = choose_threshold(image, setup.network, setup.typical, setup.stand_ins)

    choices = {"ensemble": count, "augmentation": setup.augmentation and str(setup.augmentation)}
    return Fitted(setup.front_end, image, hold_out, choices)


def _fit_layers(examples: Examples, shape: Shape, options: Options, step: Progress) -> Fitted:
    held = choose_hold_outs(examples, np.random.default_rng(options.seed))[0]
    course = Course.of(examples, held, shape, options.seed, step)
    augmentation = course.choose_augmentation(held) if options.augment else None
    image = course.train(examples.apart_from(held), augmentation)
    judged = [(image, course.batches.plain[held])]
    is_guided_table = examples.guidance and examples.is_table  # a fifth of its rows are held out
    if examples.given == len(held) and (is_guided_table or len(held) < FEW_SAMPLES):
        image = course.train(np.ones_like(held), augmentation)
    image, scores = _with_threshold(image, judged)
    return Fitted(course.batches.front_end, image, scores, course.choices(augmentation))


def front_ends_for(
    examples: Examples, held: Mask, shape: Shape, rng: np.random.Generator
) -> list[FrontEnd]:
    zoom = COARSE_ZOOM if shape.bits == MIN_BITS and not examples.is_table else 1
    return fit_front_ends(examples, held, shape, rng, zoom=zoom)


def choose_hold_outs(examples: Examples, rng: np.random.Generator) -> list[Mask]:
    """At least one hold-out, or ``InputError``. A table gets folds, as its rows may be few."""
    hold_outs = examples.hold_outs(rng, folds=examples.is_table)
    if not np.any(hold_outs):
        what = "too short a recording" if examples.timeline else "only one sample"
        raise InputError(f"every class has {what}, so none can be held out")
    return hold_outs


def quantise_members(network: Network, members: Sequence[Parameters], typical: Vectors) -> MlpImage:
    """The members as one net in integers, which rejects nothing."""
    net = average([network.realise(member) for member in members])
    sums = np.mean([network.sums(member, typical.x) for member in members], axis=0)
    return quantise(levelled(net, sums), network.shape.bits)


def choose_threshold(
    image: MlpImage, network: Network, hold_out: Vectors, stand_ins: StandIns = ()
) -> tuple[MlpImage, Evaluation | None]:
    """The image with its reject threshold, and the hold-out's scores with that threshold.

    An image that has no hold-out is judged by its ``stand_ins``, and ``hold_out`` is then unused.
    """
    judged = [(quantise_members(network, [net], held), held) for net, held in stand_ins]
    image, scores = _with_threshold(image, judged or [(image, hold_out)])
    return image, scores if judged else score(image, hold_out)


def _with_threshold(
    image: MlpImage, judged: Sequence[tuple[MlpImage, Vectors]]
) -> tuple[MlpImage, Evaluation]:
    """As ``choose_threshold``, from nets like the image, each with samples it never learned."""
    found = []
    for each, held in judged:
        answers = answer_stages(each, held.x)
        found.append((answers["class"], answers["margin"] / sum_unit(each)))
    classes, margins = map(np.concatenate, zip(*found, strict=True))
    hold_out = Vectors.joined([held for _, held in judged])
    margin = break_even_margin(margins, classes == hold_out.truth)
    image = replace(image, threshold=min(round(margin * sum_unit(image)), MARGIN.max))
    verdicts = np.where(margins < margin, Verdict.UNCERTAIN, Verdict.IDENTIFIED)
    return image, judge(classes, verdicts, hold_out)


def break_even_margin(margins: Floats, right: NDArray[np.bool_]) -> float:
    """The margin at which an answer costs the figure of merit as much as a rejection.

    The chance of an error comes from a logistic curve fitted to the hold-out. That is steadier
    than the hold-out's own best threshold, which depends on a few errors, or on none.
    """
    sign = np.where(right, 1, -1)

    def cost(line: Floats) -> float:
        """The negative log of the line's posterior probability."""
        odds, from_prior = sign * (line[0] * margins + line[1]), (line - PRIOR_MEANS) / PRIOR_SIGMAS
        return np.logaddexp(0, -odds).sum() + 0.5 * np.square(from_prior).sum()

    slope, intercept = minimize(cost, PRIOR_MEANS, bounds=[(1e-3, None), (None, None)]).x
    return max(0.0, float((math.log(ERROR_COST - 1) - intercept) / slope))
