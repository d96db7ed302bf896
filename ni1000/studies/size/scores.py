"""A recipe's accuracy on its hold-outs, and how far chance may have moved it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.stats import beta

from ni1000.golden.train.examples import ENOUGH_HELD
from ni1000.studies.spread import Arrays

CONFIDENCE = 0.95  # of each bound on its own
MOST_SEEDS = 8


@dataclass(frozen=True)
class Score:
    accuracy: float
    samples: int  # the different ones that were held out
    can_improve: bool  # more seeds would hold out usefully more

    @classmethod
    def of(cls, runs: Sequence[Arrays], has_validation: bool) -> "Score":
        """Each seed draws its own hold-out, so the count of samples is the expected one."""
        held, pool = int(runs[0]["hold_out_samples"]), int(runs[0]["drawn_from"])
        accuracy = sum(float(each["hold_out_accuracy"]) for each in runs) / len(runs)
        if has_validation:
            return cls(accuracy, held, False)
        samples = round(pool * (1 - (1 - min(held / pool, 1)) ** len(runs)))
        return cls(accuracy, samples, samples < min(ENOUGH_HELD, pool) and len(runs) < MOST_SEEDS)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Jeffreys's interval for the accuracy on further samples like these."""
        right, wrong = self.accuracy * self.samples, (1 - self.accuracy) * self.samples
        low, high = beta.ppf([1 - CONFIDENCE, CONFIDENCE], right + 0.5, wrong + 0.5)
        return float(low), max(float(high), self.accuracy)

    def is_open(self, target: float) -> bool:
        """Whether it meets the target on too few samples: among many models, some do by luck."""
        return self.can_improve and self.accuracy >= target
