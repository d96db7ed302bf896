"""Comparing the core's stages with the golden model's. There is no tolerance."""

from dataclasses import dataclass

import numpy as np

from ni1000.golden.integer_mlp import COLUMNS, Stages


@dataclass(frozen=True)
class Mismatch:
    sample: int
    stage: str
    index: int | None  # the neuron or class, in a stage that has several
    golden: int
    rtl: int

    def __str__(self) -> str:
        where = "" if self.index is None else f", {COLUMNS[self.stage]} {self.index}"
        return (
            f"sample {self.sample}, stage {self.stage}{where}: "
            f"the RTL gave {self.rtl}, the golden model {self.golden}"
        )


class Scoreboard:
    """Remembers which samples ever differed, and the earliest stage of the earliest of them."""

    def __init__(self) -> None:
        self.failed: set[int] = set()
        self.first: Mismatch | None = None

    def check(self, golden: Stages, rtl: Stages, samples: range) -> None:
        """Compare every stage in ``rtl``. ``golden``'s order is the order of computation."""
        if not rtl or rtl.keys() - golden.keys():
            raise KeyError(f"cannot compare the stages {list(rtl)} with {list(golden)}")
        for stage in filter(rtl.__contains__, golden):
            expected, found = golden[stage], rtl[stage]
            if expected.shape != found.shape or len(found) != len(samples):
                raise IndexError(f"stage {stage} has shape {found.shape}, not {expected.shape}")
            wrong = np.argwhere(expected != found)
            self.failed.update(samples[row] for row in np.unique(wrong[:, 0]))
            if len(wrong) and (self.first is None or samples[wrong[0, 0]] < self.first.sample):
                at = tuple(wrong[0].tolist())
                index = at[1] if len(at) > 1 else None
                self.first = Mismatch(
                    samples[at[0]], stage, index, int(expected[at]), int(found[at])
                )
