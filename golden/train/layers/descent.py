"""Gradient descent on a loss with Adam (Kingma and Ba, 2015), under one of two schedules."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from scipy.special import log_softmax

from ni1000.golden.train.examples import Vectors, Wanted
from ni1000.golden.train.jit import compiled
from ni1000.golden.train.layers.network import Network, Parameters
from ni1000.golden.train.progress import Progress
from ni1000.spec.formats import Floats

BATCH = 128
RATE = 0.04
DIRECTION_SHARE = 0.3  # the first layer's weights learn at this share of the rate
NOISE_OFFSETS = 1 << 18
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8  # Adam's usual constants

# EarlyStopping scores the hold-out once a round: an epoch, but within these numbers of steps.
ROUND_STEPS = (25, 500)
MAX_ROUNDS = 300
PATIENCE = 4  # a stall is this many rounds in a row that each gain less than REAL_GAIN
REAL_GAIN = 1e-4  # in hold-out loss
STALLS = 7
# After this stall only real samples are used, which makes up for copies that were warped too far.
AUGMENTED_STALLS = 4

# FixedSteps
EPOCHS = 150
LAST_RATE = 0.02  # as a share of the first
AVERAGED = 0.1  # the result is the mean over this last share of the steps
REPORT_STEPS = 500
# Each sum is lowered by this times the log of its class's size. Near the best boundary, that
# raises a rare class's recall and costs almost no accuracy.
RARE_FAVOUR = 0.2


@dataclass(frozen=True)
class LossFunction:
    """What a descent minimises, from a batch's sums (samples x classes) and what is wanted."""

    value: Callable[[Floats, Any], float]  # the mean over the batch
    slopes: Callable[[Floats, Any], Floats]  # the derivative of that with respect to each sum


def as_shares(wanted: Wanted, classes: int) -> Floats:
    return np.asarray(wanted if wanted.ndim == 2 else wanted[:, None] == np.arange(classes), "f")


def _cross_entropy(sums: Floats, wanted: Wanted) -> float:
    return float(-np.vecdot(log_softmax(sums, axis=1), as_shares(wanted, sums.shape[1])).mean())


def _cross_entropy_slopes(sums: Floats, wanted: Wanted) -> Floats:
    slopes = np.exp(sums - sums.max(axis=1, keepdims=True))
    slopes /= slopes.sum(axis=1, keepdims=True)
    slopes -= as_shares(wanted, sums.shape[1])
    return slopes / len(wanted)


CROSS_ENTROPY = LossFunction(_cross_entropy, _cross_entropy_slopes)


class Draw(IntEnum):
    """Independent streams of random numbers, so a member is the same in an ensemble of any size."""

    TRIAL = 0
    COPIES = 1
    MEMBER = 2
    TEACHER = 3

    def rng(self, seed: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self, number)))


class Adam:
    """Parameters, each array with its own learning rate, and the optimiser's state."""

    def __init__(self, parameters: Parameters, rates: dict[str, float]) -> None:
        self.parameters, self.rates = parameters, rates
        self._moments = {n: np.zeros((2, v.size), v.dtype) for n, v in parameters.items()}
        self._steps = 0

    def step(self, gradients: Parameters, share: float) -> None:
        """Move the parameters in place, at this ``share`` of the first learning rates."""
        self._steps += 1
        boost = (1 - SQUARE_DECAY**self._steps) ** 0.5 / (1 - MEAN_DECAY**self._steps)
        for name, gradient in gradients.items():
            values, rate = self.parameters[name].reshape(-1, copy=False), self.rates[name] * share
            _adam(values, gradient.ravel(), self._moments[name], boost * rate)


class Descent(Adam):
    """A network's parameters, as they move from a random start to a lower loss."""

    def __init__(self, network: Network, loss: LossFunction, rng: np.random.Generator) -> None:
        self.network, self.loss, self._rng = network, loss, rng
        parameters = network.initialise(rng)
        super().__init__(parameters, dict.fromkeys(parameters, RATE * network.pace))
        self.rates["direction"] *= DIRECTION_SHARE
        self.rates["output_weights"] *= min(1, math.sqrt(10 / network.shape.neurons))

    def gradients(self, training: Vectors, spread: Floats | float = 1.0) -> Iterator[Parameters]:
        """The gradients on noisy batches, without end. ``spread`` scales each input's noise."""
        network, rng = self.network, self._rng
        # Fresh noise would take most of a small net's step, so each batch takes a slice of this.
        strip = rng.standard_normal(NOISE_OFFSETS + 2 * BATCH * network.shape.inputs, np.float32)
        strip *= network.noise * network.sigma
        while True:
            order = rng.permutation(len(training))
            for rows in np.array_split(order, max(1, len(order) // BATCH)):
                x, wanted = training.x[rows], training.wanted[rows]
                noise = strip[rng.integers(NOISE_OFFSETS) :][: x.size].reshape(x.shape)
                sums, backward = network.forward(self.parameters, network.limit(x + noise * spread))
                yield backward(self.loss.slopes(sums, wanted))


@compiled
def _adam(values: Floats, gradient: Floats, moments: Floats, rate: float) -> None:
    """One step of Adam, in place. ``moments`` holds the gradient's running mean and mean square."""
    real, mean, square = values.dtype.type, moments[0], moments[1]
    for i in range(len(values)):
        mean[i] += real(1 - MEAN_DECAY) * (gradient[i] - mean[i])
        square[i] += real(1 - SQUARE_DECAY) * (gradient[i] * gradient[i] - square[i])
        values[i] -= real(rate) * mean[i] / (np.sqrt(square[i]) + real(EPSILON))


@dataclass(frozen=True)
class EarlyStopping:
    """Halve the rate each time that the hold-out's loss stalls, and keep the best round's net."""

    training: Vectors  # the real samples first, then any augmented copies of them
    real: int  # the number of real samples
    hold_out: Vectors
    last_stall: int = STALLS
    augmented_stalls: int = AUGMENTED_STALLS

    def run(self, descent: Descent, task: str, step: Progress) -> Parameters:
        gradients, truth = descent.gradients(self.training), self.hold_out.truth
        steps = int(np.clip(self.real // BATCH, *ROUND_STEPS))
        best: Parameters = {}
        least, recent, waited, stalls = np.inf, np.inf, 0, 0
        for _ in range(MAX_ROUNDS):
            # The mean over a round is much steadier than the round's last step.
            total = {name: np.zeros_like(values) for name, values in descent.parameters.items()}
            for _ in range(steps):
                descent.step(next(gradients), 0.5**stalls)
                for name, values in descent.parameters.items():
                    total[name] += values
            mean: Parameters = {name: values / steps for name, values in total.items()}
            sums = descent.network.sums(mean, self.hold_out.x)
            loss = descent.loss.value(sums, self.hold_out.wanted)
            accuracy = np.mean(sums.argmax(axis=1) == truth)
            step(f"{task}, hold-out loss {loss:.4f}, accuracy {accuracy:.2%}")
            if not best or loss < least:
                best, least = mean, loss
            recent, waited = (loss, 0) if loss < recent - REAL_GAIN else (recent, waited + 1)
            if waited == PATIENCE:
                waited, stalls = 0, stalls + 1
                if stalls == self.last_stall:
                    break
                if stalls == self.augmented_stalls:
                    gradients = descent.gradients(self.training[: self.real])
        return best


@dataclass(frozen=True)
class Penalty:
    """Added to the sum of all the samples' losses, so it matters less with many samples."""

    decay: float  # on the squares of the gains and the output weights
    sparsity: float = 0  # on the magnitudes of the first layer's weights


@dataclass(frozen=True)
class FixedSteps:
    """Lower the rate in a straight line. A penalty stops overfitting, so no hold-out is needed."""

    training: Vectors
    penalty: Penalty
    limits: tuple[int, int]  # the fewest and the most steps

    def run(self, descent: Descent, task: str, step: Progress) -> Parameters:
        network, parameters, samples = descent.network, descent.parameters, len(self.training)
        steps = int(np.clip(EPOCHS * samples / BATCH, *self.limits))
        spread = np.minimum(self.training.x.std(axis=0, dtype=np.float32) / network.sigma, 1)
        gradients = descent.gradients(self.training, spread)
        mean = {name: np.zeros_like(values) for name, values in parameters.items()}
        averaged = math.ceil(AVERAGED * steps)
        for number in range(steps):
            slopes, share = next(gradients), 1 - number / steps
            for name in ("length", "output_weights"):
                slopes[name] += self.penalty.decay / samples * parameters[name]
            if self.penalty.sparsity:
                signs = np.sign(parameters["direction"])
                slopes["direction"] += self.penalty.sparsity / samples * signs
            descent.step(slopes, max(share, LAST_RATE))
            if number >= steps - averaged:
                for name, values in parameters.items():
                    mean[name] += values / averaged
            if number % REPORT_STEPS == 0:
                step(f"{task}, {1 - share:.0%}")
        sizes = np.bincount(self.training.truth, minlength=network.shape.classes)
        mean["output_bias"] -= RARE_FAVOUR * np.log(np.maximum(sizes, 1))
        return mean


Schedule = EarlyStopping | FixedSteps


def descend_member(
    network: Network, loss: LossFunction, schedule: Schedule, seed: int, member: int, step: Progress
) -> Parameters:
    """Train one member of an ensemble. Members are numbered from 0, and differ in their seeds."""
    descent = Descent(network, loss, Draw.MEMBER.rng(seed, member))
    return schedule.run(descent, f"member {member + 1}", step)
