"""The paper's independent runs, which each train one net or make one choice, and their scoring."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ni1000.golden.front_end import features
from ni1000.golden.heads.mlp import decide
from ni1000.golden.kinds import answer_stages
from ni1000.golden.metrics import measure
from ni1000.golden.model import Model
from ni1000.golden.stages import Stages
from ni1000.golden.threshold import best_threshold
from ni1000.golden.train import train
from ni1000.golden.train.examples import Vectors, all_features
from ni1000.golden.train.experiment import Experiment
from ni1000.golden.train.front_end.augment import Augmentation
from ni1000.golden.train.heads.mlp import break_even_margin
from ni1000.golden.train.layers.descent import CROSS_ENTROPY, Draw, EarlyStopping
from ni1000.golden.train.layers.network import NOISE_SIGMAS, Network, Parameters
from ni1000.spec.formats import DEFAULT_BITS, Floats, Integers
from ni1000.spec.shape import Shape
from ni1000.studies.paper import geometry
from ni1000.studies.paper.literal import Literal
from ni1000.studies.paper.tasks import Data
from ni1000.studies.paper.variants import variant
from ni1000.studies.spread import Arrays

SEED = 0  # train's default
MARGIN_STEPS = 1 << 24  # in one unit of a floating-point output

Score = dict[str, float]  # accuracy, rejected and fom, all in points


@dataclass(frozen=True)
class Method:
    """How a net is trained. The defaults give exactly the nets of ``train``, unaugmented."""

    variant: str = "ours"
    rounded: bool = True
    augmentation: Augmentation = Augmentation()  # noqa: RUF009, as it is frozen
    bits: int = DEFAULT_BITS
    hidden: int | None = None
    noise: float = NOISE_SIGMAS
    pace: float = 1.0

    def network(self, data: Data) -> Network:
        network = variant(self.variant, shape_of(data, self.bits, self.hidden), self.rounded)
        return replace(network, noise=self.noise, pace=self.pace)


def choose_augmentation(data: Data, method: Method) -> Arrays:
    chosen = _experiment(data).choose_augmentation(method.network(data), CROSS_ENTROPY)
    return {"strength": np.array(chosen.strength), "mirror": np.array(chosen.mirror)}


def train_net(data: Data, method: Method, member: int) -> Arrays:
    network = method.network(data)
    schedule = _schedule(data, method.augmentation, method.bits, method.rounded)
    net = _experiment(data, method.bits).descend(network, CROSS_ENTROPY, schedule, member)
    error = CROSS_ENTROPY.value(network.sums(net, schedule.hold_out.x), schedule.hold_out.truth)
    return net | {"error": np.array(error)}


def train_literal(data: Data, method: Literal, member: int) -> Arrays:
    training, hold_out, _ = _unit_variance(data)
    rng = Draw.MEMBER.rng(SEED, member)
    net, error = method.fit(shape_of(data), training, hold_out, rng)
    return net | {"error": np.array(error)}


def train_on_pixels(data: Data, size: str, hidden: int) -> Arrays:
    model = train(data.images, data.truth, features=size, hidden=hidden, seed=SEED)
    score = _points(answer_stages(model.image, model.encode(data.test_images)), data.test_truth)
    return {name: np.array(value) for name, value in score.items()}


def measure_geometry(quick: bool) -> Arrays:
    return {"json": np.array(json.dumps(geometry.measure(quick)))}


def score_literal(data: Data, method: Literal, nets: Sequence[Parameters]) -> Score:
    """Score the mean of the members' outputs, with margins taken after the last sigmoid."""
    _, hold_out, test = _unit_variance(data)
    held = decide(_mean(nets, method.outputs, hold_out), 0)
    threshold = best_threshold(held["margin"], held["class"] == hold_out.truth)
    return _points(decide(_mean(nets, method.outputs, test), threshold), test.truth)


def score_float(data: Data, method: Method, nets: Sequence[Parameters]) -> Score:
    """Score the mean of the members' sums. Only inputs and first-layer weights may be rounded."""
    network = method.network(data)
    hold_out, test = _held_and_test(data, network)
    held = decide(_mean(nets, network.sums, hold_out), 0)
    margin = break_even_margin(held["margin"] / MARGIN_STEPS, held["class"] == hold_out.truth)
    return _points(
        decide(_mean(nets, network.sums, test), round(margin * MARGIN_STEPS)), test.truth
    )


def score_integer(data: Data, method: Method, nets: Sequence[Parameters]) -> Score:
    _, test = _held_and_test(data, method.network(data))
    return _points(answer_stages(to_model(data, method, nets).image, test.x), test.truth)


def to_model(data: Data, method: Method, nets: Sequence[Parameters]) -> Model:
    experiment = _experiment(data, method.bits)
    image = experiment.to_image(method.network(data), nets)
    return Model(front_end=experiment.front_end, class_names=data.class_names, image=image)


def _mean(
    nets: Sequence[Parameters], outputs: Callable[[Parameters, Floats], Floats], vectors: Vectors
) -> Integers:
    mean = np.mean([outputs(net, vectors.x) for net in nets], axis=0, dtype=np.float64)
    return np.rint(mean * MARGIN_STEPS).astype(np.int64)


def _points(answers: Stages, truth: Integers) -> Score:
    found = measure(answers["class"], answers["verdict"], truth)
    return {"accuracy": 100 * found.accuracy, "rejected": 100 * found.rejected, "fom": found.fom}


def shape_of(data: Data, bits: int = DEFAULT_BITS, hidden: int | None = None) -> Shape:
    inputs = features.count(data.task.features, data.images.shape[1:])
    return Shape(bits, inputs, hidden or data.task.hidden, len(data.class_names))


# Runs arrive task by task, so a process prepares each task's features about once.


def _experiment(data: Data, bits: int = DEFAULT_BITS) -> Experiment:
    return _cached_experiment(data, bits)  # the cache would miss if ``bits`` were left out


@lru_cache(maxsize=2)
def _cached_experiment(data: Data, bits: int) -> Experiment:
    return Experiment(data.images, data.truth, data.task.features, shape_of(data, bits), SEED)


@lru_cache(maxsize=1)
def _test_values(data: Data) -> Floats:
    return all_features(data.task.features, data.test_images)


@lru_cache(maxsize=2)
def _copies(data: Data, augmentation: Augmentation) -> list[Floats]:
    return list(_experiment(data).copies(augmentation))


@lru_cache(maxsize=1)
def _schedule(data: Data, augmentation: Augmentation, bits: int, rounded: bool) -> EarlyStopping:
    network = Method(bits=bits, rounded=rounded).network(data)
    return _experiment(data, bits).schedule(network, _copies(data, augmentation))


def _held_and_test(data: Data, network: Network) -> tuple[Vectors, Vectors]:
    experiment = _experiment(data, network.shape.bits)
    test = network.encode(experiment.front_end, _test_values(data))
    return experiment.hold_out(network), Vectors(test, data.test_truth)


@lru_cache(maxsize=1)
def _unit_variance(data: Data) -> tuple[Vectors, ...]:
    """The training part, the hold-out and the test set."""
    network = Method(rounded=False).network(data)
    parts = (_experiment(data).schedule(network).training, *_held_and_test(data, network))
    return tuple(Vectors(part.x / network.sigma, part.truth) for part in parts)
