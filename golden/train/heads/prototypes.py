"""The trainer of RCE, PRCE and nearest neighbour models."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from ni1000.golden.defaults import default_neurons
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.heads import learning
from ni1000.golden.kinds import prototypes_of
from ni1000.golden.layers import stack
from ni1000.golden.layers.dense import to_lanes
from ni1000.golden.layers.distance import city_block
from ni1000.golden.train.deep.course import Course
from ni1000.golden.train.examples import Examples, Mask, Vectors
from ni1000.golden.train.front_end.fitting import fit_front_ends
from ni1000.golden.train.heads import FLAG, Fitted, Limits, Options, score
from ni1000.golden.train.heads.condense import condense
from ni1000.golden.train.heads.lessons import ready_for_lessons
from ni1000.golden.train.heads.reach import best_reach, room
from ni1000.golden.train.progress import Progress
from ni1000.spec.errors import InputError
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Integers
from ni1000.spec.kinds import Kind
from ni1000.spec.shape import MAX_NEIGHBOURS, MAX_NEURONS, Shape

RADIUS_PAIRS = 4096
RADIUS_QUANTILE = 0.9
LEARNING_BLOCK = 2048
# PRCE tries these shares of the usual scale in turn. Each leaves more room around the samples.
ZOOMS = (1, 0.75, 0.55, 0.4)


@dataclass(frozen=True)
class Trial:
    """A model that has not learned the hold-out, with its front end and what that makes."""

    front_end: FrontEnd
    vectors: Vectors
    image: PrototypeImage
    reach: float


def limits(kind: Kind, width: int, bits: int) -> Limits:
    radii = learning.DEFAULT_MIN_RADIUS, Shape(bits, width, 0, 1, kind, 1).radius_limit
    own = {"neighbours": (1, MAX_NEIGHBOURS), "store_all": FLAG} if kind is Kind.KNN else {}
    return {"neurons": (1, MAX_NEURONS), "max_radius": radii, **own}


def shape(examples: Examples, options: Options) -> Shape:
    classes, layers = len(examples.class_names), options.layers
    if options.distances == 1 and not layers:
        raise InputError("distances is for an MLP or for layers: a prototype has only one distance")
    if layers and classes == 1:
        raise InputError("every sample is of one class, but layers need two to learn from")
    inputs = layers[-1].output.size if layers else examples.width
    blank = Shape(options.bits, inputs, 0, classes, options.kind, 1, layers, options.distances)
    neurons = options.own.get("neurons") or max(default_neurons(blank), classes)
    if neurons < classes:
        raise InputError(f"neurons is {neurons}, but each of {classes} classes needs one")
    if (neighbours := options.own.get("neighbours", 1)) > neurons:
        raise InputError(f"neighbours is {neighbours}, but there are only {neurons} neurons")
    if options.own.get("store_all"):
        learning.check_can_store_all(options.kind, options.own.get("max_radius"))
    return replace(blank, neurons=neurons, neighbours=neighbours)


def fit(examples: Examples, shape: Shape, options: Options, step: Progress) -> Fitted:
    """Fit the front end, score a trial model on the hold-out, and then learn the hold-out too."""
    rng = np.random.default_rng(options.seed)
    (held,) = examples.hold_outs(rng)
    if shape.layers:
        return _fit_on_layers(examples, held, shape, options, rng, step)
    # A radius from the user is in the inputs' units, so those must not change.
    zooms = ZOOMS if shape.kind is Kind.PRCE and "max_radius" not in options.own else ZOOMS[:1]
    front_ends = (fit_front_ends(examples, held, shape, rng, True, zoom)[0] for zoom in zooms)
    encoded = ((each, each.quantise(examples.values, shape.bits)) for each in front_ends)
    return _fit_head(examples, held, encoded, shape, options, rng, step)


def _fit_on_layers(
    examples: Examples,
    held: Mask,
    shape: Shape,
    options: Options,
    rng: np.random.Generator,
    step: Progress,
) -> Fitted:
    """Train the layers under an output layer, and then put prototypes in its place."""
    course = Course.of(examples, held, shape, options.seed, step)
    augmentation = course.choose_augmentation(held) if options.augment else None
    net = course.train(examples.apart_from(held), augmentation)
    features = to_lanes(stack.activations(net, course.batches.plain.x), shape.bits)
    encoded, head = [(course.batches.front_end, features)], replace(shape, layers=(), distances=2)
    found = _fit_head(examples, held, encoded, head, options, rng, step)
    image = replace(found.image, layers=net.layers, distances=net.distances)
    if not options.own.keys() & {"max_radius", "store_all"}:
        image = ready_for_lessons(prototypes_of(image), features)
    choices = {"max_radius": prototypes_of(image).max_radius} | course.choices(augmentation)
    return replace(found, image=image, choices=choices)


def _fit_head(
    examples: Examples,
    held: Mask,
    encoded: Iterable[tuple[FrontEnd, Integers]],
    shape: Shape,
    options: Options,
    rng: np.random.Generator,
    step: Progress,
) -> Fitted:
    """``encoded`` has each front end to try, and what the prototypes then meet for each sample."""

    def attempt(front_end: FrontEnd, x: Integers) -> Trial:
        vectors = examples.vectors(x)
        given = vectors[: examples.given]
        radius = options.own.get("max_radius") or typical_radius(shape, given, rng)
        image = fit_prototypes(shape, radius, vectors[examples.apart_from(held)], rng, step)
        return Trial(front_end, vectors, image, radius)

    trials = starmap(attempt, encoded)
    trial = choose_reach(trials, held) if shape.kind is Kind.PRCE else next(trials)
    image, given = trial.image, trial.vectors[: examples.given]
    if held[: examples.given].any():
        image = fit_prototypes(shape, image.max_radius, given, rng, step)
    if shape.kind is Kind.PRCE:
        image = learning.with_reach(image, min(trial.reach, room(image)))
    if options.own.get("store_all"):
        image = learning.storing_all(image)
    hold_out = score(trial.image, trial.vectors[held])
    return Fitted(trial.front_end, image, hold_out, {"max_radius": image.max_radius})


def choose_reach(trials: Iterable[Trial], held: Mask) -> Trial:
    """The most accurate trial, with its reach. It stops at one that has all the room it needs."""
    found = []
    for trial in trials:
        reach, right, most = best_reach(trial.image, trial.vectors[held])
        image = learning.with_reach(trial.image, reach)
        found.append((right, replace(trial, image=image, reach=reach)))
        if right == most:
            break
    return max(reversed(found), key=lambda pair: pair[0])[1]


def typical_radius(shape: Shape, vectors: Vectors, rng: np.random.Generator) -> int:
    """A radius that takes in most of a class, from pairs of different vectors of one class.

    If no class has two, it is the distance from the first vector to the farthest.
    """
    order = np.lexsort((rng.random(len(vectors)), vectors.truth))
    pairs = np.flatnonzero(np.diff(vectors.truth[order]) == 0)
    first = rng.permutation(pairs)[:RADIUS_PAIRS]
    distance = np.abs(vectors.x[order[first]].astype(int) - vectors.x[order[first + 1]]).sum(axis=1)
    if distance.any():
        radius = np.quantile(distance[distance > 0], RADIUS_QUANTILE)
    else:
        radius = city_block(vectors.x[:1], vectors.x).max()
    return int(np.clip(radius + 1, learning.DEFAULT_MIN_RADIUS, shape.radius_limit))


def fit_prototypes(
    shape: Shape, radius: int, training: Vectors, rng: np.random.Generator, step: Progress
) -> PrototypeImage:
    """At most ``shape.neurons`` prototypes, with their radii, up to ``radius``, and counts."""
    size = shape.neurons
    blank = learning.blank_image(replace(shape, neurons=0), learning.DEFAULT_MIN_RADIUS, radius)
    image = None if blank.kind is Kind.KNN else _grow(blank, size, training, rng, step)
    if image is None:
        chosen = condense(training, size, blank.bits, rng, step)
        each = np.ones(len(chosen), np.int64)
        image = replace(
            blank,
            weights=chosen.x,
            label=chosen.truth,
            radius=each * blank.max_radius,
            count=each,
            decay=each * blank.new_decay,
        )
        image, _ = learning.learn(image, training.x, training.truth, capacity=0)
        step("shrinking")
    image, _ = learning.count(image, training.x, training.truth, restart=True)
    step("counting")
    # A condensed prototype may fire for no vector. With a count of 0, PRCE would ignore it.
    return replace(image, count=np.maximum(image.count, 1))


def _grow(
    image: PrototypeImage, size: int, training: Vectors, rng: np.random.Generator, step: Progress
) -> PrototypeImage | None:
    """Learn as the core does, until a whole pass changes nothing. None if the memory fills first.

    This ends, as every pass but the last takes a place in the memory or shrinks a radius.
    """
    training, changed = training[rng.permutation(len(training))], True
    while changed:
        changed = False
        for start in range(0, len(training), LEARNING_BLOCK):
            block = training[start : start + LEARNING_BLOCK]
            image, lessons = learning.learn(image, block.x, block.truth, size)
            if lessons["full"].any():
                return None
            changed |= bool(lessons["changed"].any() or lessons["committed"].any())
            step(f"{len(image.label)} prototypes")
    return image
