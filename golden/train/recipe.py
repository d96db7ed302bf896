"""From labelled samples to a model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ni1000.golden import learning
from ni1000.golden.features import canonical_name, count
from ni1000.golden.front_end import as_samples
from ni1000.golden.kinds import Image, answer_stages, kind_named
from ni1000.golden.labels import index_labels
from ni1000.golden.metrics import Evaluation, measure
from ni1000.golden.model import Model
from ni1000.golden.train import mlp
from ni1000.golden.train.augment import Augmentation
from ni1000.golden.train.examples import Examples, prepare
from ni1000.golden.train.network import city_block_network
from ni1000.golden.train.progress import Progress, progress_bar
from ni1000.golden.train.prototypes import best_reach, fit_prototypes, typical_radius
from ni1000.golden.train.vectors import Vectors
from ni1000.spec.formats import DEFAULT_BITS, MAX_BITS, MIN_BITS
from ni1000.spec.image import MAX_NEIGHBOURS, MAX_NEURONS, Shape
from ni1000.spec.packets import Kind
from ni1000.spec.presets import DEFAULT_HIDDEN, default_neurons
from ni1000.spec.words import check_range

MAX_SEED = 2**63 - 1
PROTOTYPE_KINDS = (Kind.RCE, Kind.PRCE, Kind.KNN)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of ``train``. None leaves the choice to the training."""

    kind: str
    hidden: int | None
    ensemble: int | None
    augment: str
    neurons: int | None
    neighbours: int | None
    max_radius: int | None
    features: str
    bits: int
    seed: int

    @property
    def members(self) -> int:
        return int(self.ensemble or 1)

    def shape(self, inputs: int, classes: int) -> Shape:
        """The largest model that this can give. ``ValueError`` if an option is wrong."""
        kind = kind_named(self.kind)
        check_range("bits", self.bits, MIN_BITS, MAX_BITS)
        check_range("seed", self.seed, 0, MAX_SEED)
        radius_limit = Shape(int(self.bits), inputs, 0, 1, Kind.RCE, 1).radius_limit
        for name, kinds, low, high in (
            ("hidden", (Kind.CITYBLOCK,), 1, MAX_NEURONS),
            ("ensemble", (Kind.CITYBLOCK,), 1, MAX_NEURONS),
            ("neurons", PROTOTYPE_KINDS, 1, MAX_NEURONS),
            ("neighbours", (Kind.KNN,), 1, MAX_NEIGHBOURS),
            ("max_radius", PROTOTYPE_KINDS, learning.DEFAULT_MIN_RADIUS, radius_limit),
        ):
            if (value := getattr(self, name)) is None:
                continue
            if kind not in kinds:
                owners = " or ".join(owner.name.lower() for owner in kinds)
                raise ValueError(f"{name} is for the kind {owners}, not {kind.name.lower()}")
            check_range(name, value, low, high)
        if str(self.augment).lower() not in ("auto", "none"):
            raise ValueError(f"augment is {self.augment!r}, but must be auto or none")
        if not kind.has_prototypes:
            neurons = int(self.hidden or DEFAULT_HIDDEN) * self.members
            check_range("hidden x ensemble", neurons, 1, MAX_NEURONS)
            return Shape(int(self.bits), inputs, neurons, classes)
        neurons = int(self.neurons or max(default_neurons(inputs), classes))
        if neurons < classes:
            raise ValueError(f"neurons is {neurons}, but each of {classes} classes needs one")
        if (neighbours := int(self.neighbours or 1)) > neurons:
            raise ValueError(f"neighbours is {neighbours}, but there are only {neurons} neurons")
        return Shape(int(self.bits), inputs, neurons, classes, kind, neighbours)


@dataclass(frozen=True)
class Trained:
    model: Model
    hold_out: Evaluation | None  # of the integers, if there can be a hold-out
    augmentation: Augmentation | None


def train(
    samples: ArrayLike,
    labels: ArrayLike,
    *,
    kind: str = "cityblock",
    hidden: int | None = None,
    ensemble: int | None = None,
    augment: str = "auto",
    neurons: int | None = None,
    neighbours: int | None = None,
    max_radius: int | None = None,
    features: str = "raw",
    bits: int = DEFAULT_BITS,
    seed: int = 0,
    progress: bool = False,
) -> Model:
    """Train a model for the core. One seed gives one model on one machine.

    The options are those of ``ni1000 train``. ``progress`` reports on standard error.
    """
    recipe = Recipe(
        kind=kind,
        hidden=hidden,
        ensemble=ensemble,
        augment=augment,
        neurons=neurons,
        neighbours=neighbours,
        max_radius=max_radius,
        features=features,
        bits=bits,
        seed=seed,
    )
    return train_and_score(samples, labels, recipe, progress).model


def train_and_score(
    samples: ArrayLike, labels: ArrayLike, recipe: Recipe, progress: bool
) -> Trained:
    array, features = as_samples(samples), canonical_name(recipe.features)
    names, truth = index_labels(labels, len(array))
    shape = recipe.shape(count(features, array.shape[1:]), len(names))
    rng = np.random.default_rng(recipe.seed)
    examples = prepare(array, truth, features, shape, rng)
    vectors = Vectors(examples.front_end.quantise(examples.values, shape.bits), truth)
    training, hold_out = vectors[examples.training], vectors[examples.hold_out]
    augmentation = None
    # The products are small: threads would cost time, and tie the result to their number.
    with threadpool_limits(1), progress_bar(progress) as step:
        if shape.kind.has_prototypes:
            image, trial = _prototypes(shape, recipe, vectors, training, hold_out, rng, step)
        else:
            image, augmentation = _mlp(shape, recipe, examples, step)
            trial = image
    model = Model(front_end=examples.front_end, class_names=names, image=image)
    if not len(hold_out):
        return Trained(model, None, augmentation)
    answers = answer_stages(trial, hold_out.x)
    return Trained(
        model, measure(answers["class"], answers["verdict"], hold_out.truth), augmentation
    )


def _mlp(
    shape: Shape, recipe: Recipe, examples: Examples, step: Progress
) -> tuple[Image, Augmentation]:
    network = city_block_network(replace(shape, neurons=shape.neurons // recipe.members))
    augmentation, seed = Augmentation(), recipe.seed
    if str(recipe.augment).lower() != "none":
        augmentation = mlp.choose_augmentation(network, examples, seed, step)
    course = examples.course(network, mlp.make_copies(examples, augmentation, seed))
    members = [mlp.fit_member(network, course, seed, each, step) for each in range(recipe.members)]
    return mlp.to_image(network, members, course.hold_out), augmentation


def _prototypes(
    shape: Shape,
    recipe: Recipe,
    vectors: Vectors,
    training: Vectors,
    hold_out: Vectors,
    rng: np.random.Generator,
    step: Progress,
) -> tuple[Image, Image]:
    """The model of all the vectors, and the trial without the hold-out that chose its decay."""
    max_radius = int(recipe.max_radius or typical_radius(shape, vectors, rng))
    blank = learning.blank_image(replace(shape, neurons=0), learning.DEFAULT_MIN_RADIUS, max_radius)
    trial = fit_prototypes(blank, shape.neurons, training, rng, step)
    if not len(hold_out):
        return trial, trial
    if shape.kind is Kind.PRCE:
        reach = best_reach(trial, hold_out)
        blank, trial = learning.with_reach(blank, reach), learning.with_reach(trial, reach)
    return fit_prototypes(blank, shape.neurons, vectors, rng, step), trial
