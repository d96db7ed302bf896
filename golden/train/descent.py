"""Gradient descent, slowed and then stopped by a hold-out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ni1000.golden.float_mlp import FloatMlp, Floats, city_block_mlp
from ni1000.golden.train import network
from ni1000.golden.train.adam import Adam
from ni1000.golden.train.scaling import CLIP_SIGMAS
from ni1000.golden.train.vectors import Vectors
from ni1000.spec.formats import Integers, largest_value
from ni1000.spec.image import Shape

BATCH = 128
RATE = 0.04
NOISE_SIGMAS = 0.25  # added to the inputs, so that no answer hangs on one rounding
# The hold-out is scored once a round: an epoch, but within these numbers of steps.
ROUND_STEPS = (25, 500)
PATIENCE = 4  # rounds with no real gain before the rate is halved
REAL_GAIN = 1e-4  # in hold-out loss
HALVINGS = 6
MAX_ROUNDS = 300
SCORING_BLOCK = 1024


@dataclass(frozen=True)
class Round:
    number: int
    loss: float  # on the hold-out, like the accuracy
    accuracy: float


def descend(
    shape: Shape,
    training: Vectors,
    hold_out: Vectors,
    rng: np.random.Generator,
    on_round: Callable[[Round], None],
) -> FloatMlp:
    """The net with the lowest hold-out loss that the descent passed through."""
    parameters = network.initialise(shape, rng)
    optimiser, batches = Adam(parameters), _batches(training, shape, rng)
    rates = {name: RATE for name in parameters}
    rates["direction"] *= 0.3
    rates["output_weights"] *= min(1, np.sqrt(10 / shape.neurons))
    steps = int(np.clip(len(training.x) // BATCH, *ROUND_STEPS))
    best, best_loss = network.realise(parameters, shape.bits), np.inf
    recent_loss, waited, halvings = np.inf, 0, 0

    for number in range(1, MAX_ROUNDS + 1):
        # The mean over a round is much steadier than the round's last step.
        mean = {name: np.zeros_like(values) for name, values in parameters.items()}
        for _ in range(steps):
            gradients = network.gradients(parameters, shape.bits, *next(batches))
            optimiser.step(parameters, gradients, rates)
            for name in mean:
                mean[name] += parameters[name] / steps
        net = network.realise(mean, shape.bits)
        sums = class_sums(net, hold_out.x)
        loss = network.cross_entropy(sums, hold_out.truth)
        on_round(Round(number, loss, float(np.mean(sums.argmax(axis=1) == hold_out.truth))))
        if loss < best_loss:
            best, best_loss = net, loss
        recent_loss, waited = (
            (loss, 0) if loss < recent_loss - REAL_GAIN else (recent_loss, waited + 1)
        )
        if waited == PATIENCE:
            if halvings == HALVINGS:
                break
            rates = {name: rate / 2 for name, rate in rates.items()}
            waited, halvings = 0, halvings + 1
    return best


def class_sums(net: FloatMlp, x: Integers) -> Floats:
    starts = range(0, len(x), SCORING_BLOCK)
    return np.concatenate(
        [city_block_mlp(net, x[at : at + SCORING_BLOCK])["sums"] for at in starts]
    )


def _batches(
    training: Vectors, shape: Shape, rng: np.random.Generator
) -> Iterator[tuple[Integers, Floats]]:
    """Noisy inputs with their one-hot targets, epoch after epoch."""
    limit, targets = largest_value(shape.bits), np.eye(shape.classes)
    noise = NOISE_SIGMAS * limit / CLIP_SIGMAS
    while True:
        order = rng.permutation(len(training.x))
        for rows in np.array_split(order, max(1, len(order) // BATCH)):
            x = training.x[rows] + noise * rng.standard_normal(
                (len(rows), shape.inputs), np.float32
            )
            yield np.clip(np.rint(x), -limit, limit).astype(np.int8), targets[training.truth[rows]]
