"""Short descents that choose how the final one is run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.features import extract
from ni1000.golden.train.examples import Examples, Mask, Vectors
from ni1000.golden.train.front_end.augment import Augmentation
from ni1000.golden.train.layers.descent import (
    AUGMENTED_STALLS,
    STALLS,
    Descent,
    Draw,
    EarlyStopping,
    FixedSteps,
    LossFunction,
    Penalty,
    Schedule,
)
from ni1000.golden.train.layers.network import Network, Parameters
from ni1000.golden.train.progress import Progress
from ni1000.spec.formats import DEFAULT_BITS, Floats, Integers
from ni1000.spec.shape import Shape

# Tables. The last penalty suits a table in which few of the columns matter.
PENALTIES = (Penalty(0.15), Penalty(0.6), Penalty(2.5), Penalty(10), Penalty(0.6, sparsity=6))
SPARSE_SIGMAS = 5.0  # the largest weight, in standard deviations, when most are near zero
TABLE_NOISE = 0.15  # as a share of each input's own standard deviation
STEPS = (1500, 30_000)
TRIAL_STEPS = (600, 4000)

# Images. Trials use few samples, where the gain or the harm of an augmentation is easiest to see.
COPIES = 200_000
# A wide net of few bits fits its rounding to the very samples that it sees. So it gets more copies,
# and keeps them to the end.
WIDE_NEURONS, MORE_COPIES = 128, 500_000
TRIAL_SAMPLES = 2000
TRIAL_COPIES = 12_000
TRIAL_NEURONS = 32
STRENGTHS = (0.0, 0.5, 1.0)
MIRROR_GAIN = 0.9  # mirroring must cut the loss to this share, as it may change an image's class

# The best trial's nets, each with its hold-out. They are scored in place of a table's final net.
StandIns = Sequence[tuple[Parameters, Vectors]]


def wanted_copies(shape: Shape) -> int:
    return MORE_COPIES if shape.neurons > WIDE_NEURONS and shape.bits < DEFAULT_BITS else COPIES


@dataclass(frozen=True)
class Setup:
    """What the trials chose for the final descent."""

    front_end: FrontEnd
    network: Network
    schedule: Schedule
    typical: Vectors  # the hold-out, or the training samples if there are stand_ins
    stand_ins: StandIns = ()
    augmentation: Augmentation | None = None


@dataclass(frozen=True, eq=False)
class Split:
    """Images and their front end, with the row numbers of the training part and the hold-out."""

    examples: Examples
    front_end: FrontEnd
    training: Integers
    hold_out: Integers

    @classmethod
    def of(cls, examples: Examples, front_end: FrontEnd, held: Mask) -> "Split":
        return cls(examples, front_end, np.flatnonzero(~held), np.flatnonzero(held))

    def copies(
        self, augmentation: Augmentation, wanted: int, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """The features of about ``wanted`` augmented training images, a few rows at a time."""
        images = self.examples.samples[self.training]
        for _ in range(augmentation.copies(images, self.front_end.inputs, wanted)):
            for block in augmentation.apply(images, rng):
                yield extract(self.front_end.features, block)

    def schedule(self, network: Network, copies: Iterable[Floats] = ()) -> EarlyStopping:
        """A descent on the training part and its ``copies``, which the hold-out stops."""
        real = self.examples.vectors(network.encode(self.front_end, self.examples.values))
        more = (network.encode(self.front_end, block) for block in copies)
        x = np.concatenate([real.x[self.training], *more])
        rows = np.resize(self.training, len(x))
        training = Vectors(x, real.truth[rows], real.advice and real.advice[rows])
        stalls = STALLS if wanted_copies(network.shape) == MORE_COPIES else AUGMENTED_STALLS
        return EarlyStopping(training, len(self.training), real[self.hold_out], STALLS, stalls)


@dataclass(frozen=True)
class Trials:
    network: Network
    loss: LossFunction
    seed: int
    step: Progress

    def run(
        self, examples: Examples, hold_outs: list[Mask], front_ends: list[FrontEnd], augment: bool
    ) -> Setup:
        """Choose a penalty and one of the front ends for a table, or an augmentation for images."""
        if examples.is_table:
            return self._choose_penalty(examples, hold_outs, front_ends)
        split = Split.of(examples, front_ends[0], hold_outs[0])
        chosen = self.choose_augmentation(split) if augment else Augmentation()
        copies = split.copies(chosen, wanted_copies(self.network.shape), Draw.COPIES.rng(self.seed))
        final = split.schedule(self.network, copies)
        return Setup(split.front_end, self.network, final, final.hold_out, augmentation=chosen)

    def _choose_penalty(
        self, examples: Examples, hold_outs: list[Mask], front_ends: list[FrontEnd]
    ) -> Setup:
        """Try each penalty on the first front end, and then the best one on any other front end.

        A table's rows may be few, so the final descent learns from all but the validation data.
        """

        def attempt(front_end: FrontEnd, penalty: Penalty) -> tuple[float, Penalty, Setup]:
            sigmas = SPARSE_SIGMAS if penalty.sparsity else self.network.weight_sigmas
            tried = replace(self.network, noise=TABLE_NOISE, weight_sigmas=sigmas)
            vectors = examples.vectors(self.network.encode(front_end, examples.values))
            rng, nets, total = Draw.TRIAL.rng(self.seed), [], 0.0
            for held in hold_outs:
                trial, hold_out = FixedSteps(vectors[~held], penalty, TRIAL_STEPS), vectors[held]
                net = trial.run(Descent(tried, self.loss, rng), "trial", self.step)
                sums = tried.sums(net, hold_out.x)
                total += len(hold_out) * self.loss.value(sums, hold_out.wanted)
                nets.append((net, hold_out))
            final = FixedSteps(vectors[: examples.given], penalty, STEPS)
            return total, penalty, Setup(front_end, tried, final, final.training, nets)

        best = min((attempt(front_ends[0], each) for each in PENALTIES), key=lambda trial: trial[0])
        for front_end in front_ends[1:]:
            best = min(best, attempt(front_end, best[1]), key=lambda trial: trial[0])
        return best[2]

    def choose_augmentation(self, split: Split) -> Augmentation:
        """For grey images, the warps and then the mirroring that give the lowest hold-out loss."""
        if len(split.examples.sample_shape) != 2 or 1 in split.examples.sample_shape:
            return Augmentation()
        shape = replace(self.network.shape, neurons=min(self.network.shape.neurons, TRIAL_NEURONS))
        network, rng = replace(self.network, shape=shape), Draw.TRIAL.rng(self.seed)
        parts = [rng.permutation(rows)[:TRIAL_SAMPLES] for rows in (split.training, split.hold_out)]
        few = replace(split, training=parts[0], hold_out=parts[1])

        def attempt(candidate: Augmentation) -> float:
            copies = few.copies(candidate, TRIAL_COPIES, Draw.TRIAL.rng(self.seed, 2))
            trial = replace(few.schedule(network, copies), last_stall=AUGMENTED_STALLS)
            descent = Descent(network, self.loss, Draw.TRIAL.rng(self.seed, 1))
            net = trial.run(descent, f"trying augmentation: {candidate}", self.step)
            return self.loss.value(network.sums(net, trial.hold_out.x), trial.hold_out.wanted)

        losses = {warps: attempt(warps) for warps in map(Augmentation, STRENGTHS)}
        warps = min(losses, key=losses.__getitem__)
        mirrored = replace(warps, mirror=True)
        return mirrored if attempt(mirrored) < MIRROR_GAIN * losses[warps] else warps
