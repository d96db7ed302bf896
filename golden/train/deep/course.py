"""The descent that trains a stack of layers, and the trials that choose its augmentation."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.kinds import answer_stages
from ni1000.golden.quantise import quantise, sum_unit
from ni1000.golden.train.deep.batches import (
    BATCH,
    FLIPS,
    Batches,
    WindowBatches,
    shuffled,
    with_decoys,
)
from ni1000.golden.train.deep.stack import Stack
from ni1000.golden.train.deep.start import started
from ni1000.golden.train.examples import Examples, Mask, Vectors
from ni1000.golden.train.front_end.augment import Augmentation
from ni1000.golden.train.front_end.fitting import (
    CLIP_SIGMAS,
    fit_channels,
    fit_front_ends,
    rows_are_channels,
)
from ni1000.golden.train.front_end.frames import fit_frames
from ni1000.golden.train.guidance import Guidance, Start
from ni1000.golden.train.layers.descent import CROSS_ENTROPY, Adam, Draw, as_shares
from ni1000.golden.train.layers.network import levelled
from ni1000.golden.train.layers.trials import MIRROR_GAIN, TABLE_NOISE
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.timeline import Timeline
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.shape import Shape

RATES = {"direction": 0.15, "gain": 0.01, "bias": 0.01, "output_weights": 0.01, "output_bias": 0.01}
WARM_UP = 0.05  # the rates rise over this share of the steps, and then fall in a straight line
PLAIN_END = 0.1  # this last share of the steps has no warps, which blur an image a little
SMOOTHING = 0.05  # the share of each label that is spread over all the classes
# Factors on the rates, for a net that starts from a teacher's weights. With the teacher's further
# rows, it has enough to learn from to move away from those.
STARTED_PACE, QUIET_PACE = 0.1, 0.5

EPOCHS = 40
FEW_STEPS = 1500  # a small data set gets this many, if that is within MOST_EPOCHS
MOST_EPOCHS = 150
SHIFTED_STEPS = 3  # times as many for recordings, whose windows are new in every epoch
NOISY_STEPS = 2  # times as many again for clips in noise, which are harder to learn
LEAST_STEPS = 200
# The time of a step is about its `work`. The net for 28 x 28 images gets about 14,000 steps.
MOST_WORK = 1.5e12
PRODUCT_WORK = 50  # for each product, beside one for each of its inputs
SAMPLE_WORK = 100_000
QUIET_BATCH, MOST_QUIET_STEPS = 512, 8000  # for a table with a teacher's further rows
REPORT_STEPS = 50
MOMENT_BATCHES = 64

LEAST_SIDE = 6  # of an image that may be warped
TRIAL_SAMPLES = 1000
TRIAL_STEPS = 300
WARP_FAVOUR = 0.9  # weaker warps must cut the loss to this share, as warps pay off late
FILTER_COST = 0.03  # the most accuracy that filters may cost in a trial
STRENGTHS = (1.5, 0.75, 0.0)


@dataclass(frozen=True, eq=False)
class Course:
    """All that the descents for one model share."""

    shape: Shape
    batches: Batches
    noise: float  # added to the inputs, in steps of the lanes
    seed: int
    step: Progress
    guidance: Guidance | None = None
    batch: int = BATCH
    pace: float | None = None  # in place of STARTED_PACE

    @classmethod
    def of(
        cls, examples: Examples, held: Mask, shape: Shape, seed: int, step: Progress
    ) -> "Course":
        source, rng = shape.layers[0].source, np.random.default_rng(seed)
        front_end: FrontEnd
        if examples.timeline:
            front_end, noise = fit_frames(examples, ~held, shape.bits), 0.0
        elif source.positions > 1:
            front_end, noise = fit_channels(examples, held, shape.layers[0], shape.bits), 0.0
        else:
            plain = Shape(shape.bits, source.size, 1, max(shape.classes, 2))
            front_end = fit_front_ends(examples, held, plain, rng)[0]
            noise = TABLE_NOISE * largest_value(shape.bits) / CLIP_SIGMAS
        maker = WindowBatches if examples.timeline else Batches
        batches = maker.of(examples, front_end, shape.bits)
        return cls(shape, batches, noise, seed, step, examples.guidance)

    @property
    def has_images(self) -> bool:
        first = self.shape.layers[0]
        is_large = min(first.source.height, first.source.width) >= LEAST_SIDE
        return (is_large and not rows_are_channels(first)) or self.batches.features == "gradient"

    def train(self, learned: Mask, augmentation: Augmentation | None) -> MlpImage:
        """The final descent. ``None`` is for a user who wants no augmentation of any sort."""
        rows, allowed = np.flatnonzero(learned), augmentation or Augmentation()
        # Where a mirror keeps an image's class, it cannot also make another.
        decoys = self._learns and augmentation is not None and not augmentation.mirror
        decoys = decoys and self.has_images and self.batches.features == "raw"
        if not (variants := self.guidance and self.guidance.variants):
            return self.descend(rows, allowed, self.steps(len(rows)), "layers", decoys)
        # The teacher judges new rows, so there is little to overfit, and all noise only harms.
        batches, more = self.batches.with_variants(variants, learned)
        course = replace(self, batches=batches, noise=0.0, batch=QUIET_BATCH, pace=QUIET_PACE)
        steps = max(self.steps(len(more)) * BATCH // QUIET_BATCH, LEAST_STEPS)
        return course.descend(more, allowed, min(steps, MOST_QUIET_STEPS), "layers")

    def choices(self, augmentation: Augmentation | None) -> dict[str, Any]:
        """For ``ni1000 train`` to report."""
        may_have = self.has_images or isinstance(self.batches, WindowBatches)
        return {"augmentation": str(augmentation or Augmentation()) if may_have else None}

    @property
    def _learns(self) -> bool:
        return self.shape.kind.family.learns

    @property
    def _start(self) -> Start | None:
        return self.guidance.start if self.guidance else None

    def steps(self, samples: int) -> int:
        """The steps of a descent: enough for a small data set, but within a bounded time."""
        work = sum(each.grid.size * (each.inputs + PRODUCT_WORK) for each in self.shape.layers)
        few = min(FEW_STEPS, MOST_EPOCHS * samples / BATCH)
        if isinstance(self.batches, WindowBatches):
            few *= SHIFTED_STEPS * (1 if self.batches.timeline.silent is None else NOISY_STEPS)
        most = MOST_WORK / (work + SAMPLE_WORK) / BATCH
        return math.ceil(max(min(max(EPOCHS * samples / BATCH, few), most), LEAST_STEPS))

    def descend(
        self,
        rows: Integers,
        augmentation: Augmentation,
        steps: int,
        task: str,
        decoys: bool = False,
    ) -> MlpImage:
        """Train on these samples. The net comes in integers, and rejects nothing.

        With ``decoys``, its output layer has further classes, so only its layers are of use.
        """
        shape, rng = self.shape, Draw.MEMBER.rng(self.seed)
        stack = replace(Stack.of(shape), classes=shape.classes * (FLIPS if decoys else 1))
        parameters = stack.initialise(rng)
        rates = {name: RATES[name.split()[0]] for name in parameters}
        if start := self._start:
            parameters = started(stack, parameters, start, self.batches.inputs(start.rows))
            rates = {name: (self.pace or STARTED_PACE) * rate for name, rate in rates.items()}
        # Label smoothing and dropout draw each class to a point, and lose the detail that new
        # classes need. With a teacher, its probabilities guard against overfitting instead.
        is_bare = self._learns or self.guidance is not None
        smoothing, dropout = (0.0, None) if is_bare else (SMOOTHING, rng)
        adam, order, right = Adam(parameters, rates), shuffled(rows, rng, self.batch), []
        for number, chosen in enumerate(islice(order, steps), start=1):
            done = number / (steps + 1)
            if done > 1 - PLAIN_END:
                augmentation = replace(augmentation, strength=0.0)
            batch = self.batches.take(chosen, augmentation, rng)
            if decoys:
                batch = with_decoys(batch, shape.layers[0].source, shape.classes, rng)
            sums, _, backward = stack.forward(parameters, self._noisy(batch.x, rng), dropout)
            wanted = as_shares(batch.wanted, stack.classes)
            slopes = CROSS_ENTROPY.slopes(sums, wanted) - smoothing / sums.size
            slopes += smoothing / len(sums) * wanted
            adam.step(backward(slopes), min(done / WARM_UP, 1 - done))
            stack.constrain(parameters)
            right.append(np.mean(sums.argmax(axis=1) == batch.truth))
            if number % REPORT_STEPS == 0:
                self.step(f"{task}, {done:.0%}, training accuracy {np.mean(right):.2%}")
                right.clear()
        count = min(MOMENT_BATCHES, math.ceil(len(rows) / self.batch))
        typical = map(self.batches.inputs, islice(order, count))
        layers, head = stack.realise(parameters, typical)
        sums = stack.forward(parameters, self.batches.inputs(next(order)))[0]
        return quantise(levelled(head, sums), self.shape.bits, layers)

    def choose_augmentation(self, held: Mask) -> Augmentation:
        """For images: the strongest warps that do no harm, and mirroring if it clearly helps."""
        if isinstance(self.batches, WindowBatches):
            return self._choose_filters(self.batches.timeline, held)
        if not (self.has_images and held.any()):
            return Augmentation()

        def attempt(candidate: Augmentation) -> float:
            sums, hold_out = self._trial(candidate, ~held, held)
            return CROSS_ENTROPY.value(sums, hold_out.wanted)

        best, *weaker = map(Augmentation, STRENGTHS)
        least, favour = attempt(best), 1 if self._start else WARP_FAVOUR
        for candidate in weaker:
            if (loss := attempt(candidate)) < favour * least:
                best, least = candidate, loss
        mirrored = replace(best, mirror=True)
        return mirrored if attempt(mirrored) < MIRROR_GAIN * least else best

    def _choose_filters(self, timeline: Timeline, held: Mask) -> Augmentation:
        """For recordings: shifts, and with no bands, random filters unless they clearly do harm.

        A hold-out from the same conditions shows only what filters cost, not their gain.
        """
        candidates = Augmentation(shifts=True), Augmentation(shifts=True, filters=True)
        if timeline.windowing.bands or not held.any():
            return replace(candidates[0], noise=timeline.silent is not None)
        trials = (self._trial(each, timeline.apart_from(held), held) for each in candidates)
        plain, other = (np.mean(sums.argmax(axis=1) == own.truth) for sums, own in trials)
        return candidates[int(other >= plain - FILTER_COST)]

    def _trial(self, candidate: Augmentation, learned: Mask, held: Mask) -> tuple[Floats, Vectors]:
        """A short descent. It returns its sums for a part of the hold-out, and that part."""
        rng = Draw.TRIAL.rng(self.seed)
        rows, judged = (rng.permutation(np.flatnonzero(m))[:TRIAL_SAMPLES] for m in (learned, held))
        steps, hold_out = min(TRIAL_STEPS, self.steps(len(rows))), self.batches.plain[judged]
        image = self.descend(rows, candidate, steps, f"trying augmentation: {candidate}")
        return answer_stages(image, hold_out.x)["sums"] / sum_unit(image), hold_out

    def _noisy(self, x: Integers, rng: np.random.Generator) -> Integers:
        if not self.noise:
            return x
        limit = largest_value(self.shape.bits)
        return np.rint(rng.normal(x, self.noise)).clip(-limit, limit).astype(np.int8)
