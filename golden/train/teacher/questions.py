"""A user's samples as the teacher takes them: in its order, and on its scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ni1000.golden.lazy import Rows
from ni1000.golden.train.front_end.formula import Line, read_formula
from ni1000.golden.train.progress import Progress
from ni1000.golden.train.teacher.layout import Grid
from ni1000.golden.train.teacher.outputs import Opinion, read_outputs
from ni1000.golden.train.teacher.runtime import Teacher
from ni1000.spec.formats import Floats, Integers

JUDGED_VALUES = 1 << 23  # a formula's `mean` and the like are of about this many of the values


@dataclass(frozen=True, eq=False)
class Questions:
    teacher: Teacher
    training: Rows  # the user's training samples, each flat
    order: Integers  # in the teacher's shape, each input's place in such a sample
    grid: Grid
    step: Progress

    def line(self, formula: Any) -> Line:
        """What the formula does to each value of a flat sample."""
        statistics = {
            "mean": lambda: self._by_channel.mean(axis=0),
            "std": lambda: np.where((spread := self._by_channel.std(axis=0)) > 0, spread, 1),
            "min": lambda: self._by_channel.min(axis=0),
            # As in scikit-learn's scalers, a constant is divided by 1.
            "max": lambda: self._by_channel.max(axis=0) + (np.ptp(self._by_channel, axis=0) == 0),
        }
        line = read_formula("teacher_input", formula, self.grid.volume.channels, statistics)
        return Line(*(part[self.grid.channels] for part in line))

    def inputs(self, line: Line, samples: Rows) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return (np.asarray(samples) * line.slope + line.intercept)[:, self.order]

    def ask(self, line: Line, samples: Rows) -> Opinion:
        return read_outputs(self.teacher.ask(samples, lambda x: self.inputs(line, x), self.step))

    @cached_property
    def _by_channel(self) -> Floats:
        some = np.asarray(self.training[:: 1 + self.training.size // JUDGED_VALUES], float)
        return self.grid.arranged(some).reshape(-1, self.grid.volume.channels)
