"""Comparing the core's stages with the golden model's. There is no tolerance."""

from dataclasses import dataclass

import numpy as np

from ni1000.golden.stages import COLUMNS, Stages
from ni1000.spec.answer_layout import split_stage


@dataclass(frozen=True)
class Mismatch:
    subject: str  # "sample"; or in learning "lesson", "prototype" or "model"
    number: int  # the index of that subject
    stage: str
    index: int | None  # the neuron, neighbour, class or input, in a stage that has several
    golden: int
    rtl: int
    layer: int | None = None  # from 1, if the stage is a layer's
    position: tuple[int, ...] | None = None  # there, the row and the column before pooling

    def __str__(self) -> str:
        where = f"stage {self.stage}"
        if self.position:
            row, column = self.position
            where = f"layer {self.layer}, {where}, row {row}, column {column}, neuron {self.index}"
        elif self.index is not None:
            where += f", {COLUMNS[self.stage]} {self.index}"
        return (
            f"{self.subject} {self.number}, {where}: "
            f"the RTL gave {self.rtl}, the golden model {self.golden}"
        )


class Scoreboard:
    """Records every subject that differs, and the first mismatch: by subject, then by stage."""

    def __init__(self) -> None:
        self.failed: set[tuple[str, int]] = set()
        self.failed_samples: dict[str, set[int]] = {}  # at each stage that was compared
        self.first: Mismatch | None = None

    @property
    def stage_mismatches(self) -> dict[str, int]:
        """The number of samples that differ, at each stage that was compared."""
        return {stage: len(rows) for stage, rows in self.failed_samples.items()}

    def check(self, golden: Stages, rtl: Stages, numbers: range, subject: str = "sample") -> None:
        """Compare every stage in ``rtl``. ``golden``'s order is the order of computation."""
        if not rtl or rtl.keys() - golden.keys():
            raise KeyError(f"cannot compare the stages {list(rtl)} with {list(golden)}")
        for stage in filter(rtl.__contains__, golden):
            expected, found = golden[stage], rtl[stage]
            if expected.shape != found.shape or len(found) != len(numbers):
                raise IndexError(f"stage {stage} has shape {found.shape}, not {expected.shape}")
            wrong = np.argwhere(expected != found)
            failed = [numbers[row] for row in np.unique(wrong[:, 0])]
            self.failed.update((subject, number) for number in failed)
            if subject == "sample":
                self.failed_samples.setdefault(stage, set()).update(failed)
            if len(wrong) and self._comes_first(subject, numbers[wrong[0, 0]]):
                at = tuple(wrong[0].tolist())
                index, values = at[-1] if len(at) > 1 else None, (int(expected[at]), int(found[at]))
                layer, name = split_stage(stage)
                position = at[1:-1] if layer else None
                self.first = Mismatch(
                    subject, numbers[at[0]], name, index, *values, layer, position
                )

    def _comes_first(self, subject: str, number: int) -> bool:
        return self.first is None or (subject == self.first.subject and number < self.first.number)
