"""Gradient descent, slowed and then stopped by a hold-out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ni1000.golden.train.adam import Adam
from ni1000.golden.train.network import Network, Parameters, cross_entropy
from ni1000.golden.train.vectors import Vectors
from ni1000.spec.formats import Floats, Integers

BATCH = 128
RATE = 0.04
DIRECTION_SHARE = 0.3  # of the rate
NOISE_OFFSETS = 1 << 18
# The hold-out is scored once a round: an epoch, but within these numbers of steps.
ROUND_STEPS = (25, 500)
PATIENCE = 4  # rounds with no real gain, which make a stall and halve the rate
REAL_GAIN = 1e-4  # in hold-out loss
STALLS = 7
# The last rounds see only real samples, which makes up for copies that were warped too far.
AUGMENTED_STALLS = 4
MAX_ROUNDS = 300


@dataclass(frozen=True)
class Course:
    """What a descent learns from."""

    augmented: Vectors  # the real samples first, then any copies of them
    real: int
    hold_out: Vectors


@dataclass(frozen=True)
class Round:
    parameters: Parameters
    loss: float  # on the hold-out, like the accuracy
    accuracy: float


def descend(
    network: Network,
    course: Course,
    rng: np.random.Generator,
    on_round: Callable[[Round], None],
    last_stall: int = STALLS,
) -> Round:
    """The round with the lowest hold-out loss."""
    parameters, hold_out = network.initialise(rng), course.hold_out
    optimiser, batch = Adam(parameters), batches(network, course.augmented, rng)
    rates = first_rates(network, parameters)
    steps = int(np.clip(course.real // BATCH, *ROUND_STEPS))
    best, recent_loss, waited, stalls = None, np.inf, 0, 0

    for _ in range(MAX_ROUNDS):
        # The mean over a round is much steadier than the round's last step.
        total = {name: np.zeros_like(values) for name, values in parameters.items()}
        for _ in range(steps):
            optimiser.step(parameters, network.gradients(parameters, *next(batch)), rates)
            for name, values in parameters.items():
                total[name] += values
        mean: Parameters = {name: values / steps for name, values in total.items()}
        sums = network.sums(mean, hold_out.x)
        loss, right = cross_entropy(sums, hold_out.truth), sums.argmax(axis=1) == hold_out.truth
        on_round(latest := Round(mean, loss, float(right.mean())))
        if best is None or loss < best.loss:
            best = latest
        recent_loss, waited = (
            (loss, 0) if loss < recent_loss - REAL_GAIN else (recent_loss, waited + 1)
        )
        if waited == PATIENCE:
            waited, stalls = 0, stalls + 1
            if stalls == last_stall:
                break
            rates = {name: rate / 2 for name, rate in rates.items()}
            if stalls == AUGMENTED_STALLS:
                batch = batches(network, course.augmented[: course.real], rng)
    assert best is not None
    return best


def first_rates(network: Network, parameters: Parameters) -> dict[str, float]:
    rates = dict.fromkeys(parameters, RATE * network.pace)
    rates["direction"] *= DIRECTION_SHARE
    rates["output_weights"] *= min(1, math.sqrt(10 / network.shape.neurons))
    return rates


def batches(
    network: Network, training: Vectors, rng: np.random.Generator, shares: Floats | float = 1.0
) -> Iterator[tuple[Floats, Integers]]:
    """Noisy inputs with their classes, epoch after epoch. ``shares`` scales each one's noise."""
    # Fresh noise would take longer than the rest of a small net's step, so it is cut from a strip.
    strip = rng.standard_normal(NOISE_OFFSETS + 2 * BATCH * network.shape.inputs, np.float32)
    strip *= network.noise * network.sigma
    while True:
        order = rng.permutation(len(training))
        for rows in np.array_split(order, max(1, len(order) // BATCH)):
            x = training.x[rows]
            noise = strip[rng.integers(NOISE_OFFSETS) :][: x.size].reshape(x.shape)
            yield network.limit(x + noise * shares), training.truth[rows]
