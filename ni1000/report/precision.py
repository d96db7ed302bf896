"""What rounding and clipping do to each stage of a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden import kinds
from ni1000.golden.model import Model
from ni1000.spec.formats import Floats, Integers, largest_value

BLOCK_ROWS = 256


@dataclass
class Loss:
    """Running totals for one stage: its clipping, and its error against floating point."""

    values: int = 0
    clipped: int | None = None  # None for a stage that cannot clip
    largest: float = 0
    squared_error: float = 0
    total: float = 0
    squared_total: float = 0

    def add(self, integers: Integers, real: Floats, clipped: NDArray[np.bool_] | None) -> None:
        self.values += real.size
        self.largest = max(self.largest, np.abs(integers - real).max(initial=0))
        self.squared_error += np.square(integers - real).sum()
        self.total += real.sum()
        self.squared_total += np.square(real).sum()
        if clipped is not None:
            self.clipped = (self.clipped or 0) + int(clipped.sum())

    @property
    def error(self) -> float:
        return (self.squared_error / self.values) ** 0.5

    @property
    def spread(self) -> float:
        return max(self.squared_total / self.values - (self.total / self.values) ** 2, 0) ** 0.5


def compare_with_floats(model: Model, samples: NDArray[Any]) -> tuple[Integers, dict[str, Loss]]:
    """The classes that the same weights give with no rounding, and each stage's loss."""
    image, width = model.image, model.front_end.width
    limit, head = largest_value(image.bits), kinds.head_of(image)
    classes, losses = [], dict[str, Loss]()
    for x, unclipped in _inputs(model, samples):
        real_x, integer = unclipped.clip(-limit, limit), kinds.stages(image, x)
        real, clipped = head.float_stages(image, real_x), head.saturated(image, x, integer)
        classes.append(real.pop("class"))
        for name, part in (("features", np.s_[:, :width]), ("mixtures", np.s_[:, width:])):
            integer[name], clipped[name] = x[part], np.abs(np.rint(unclipped[part])) > limit
        real = {"features": real_x[:, :width], "mixtures": real_x[:, width:]} | real
        for name, values in real.items():
            if values.size:
                losses.setdefault(name, Loss()).add(integer[name], values, clipped.get(name))
    return np.concatenate(classes), losses


def _inputs(model: Model, samples: NDArray[Any]) -> Iterator[tuple[Integers, Floats]]:
    """The core's inputs, and the same before rounding and clipping, a few rows at a time."""
    front_end, bits = model.front_end, model.image.bits
    for start in range(0, len(samples), BLOCK_ROWS):
        for values in front_end.feature_blocks(samples[start : start + BLOCK_ROWS]):
            scaled = front_end.scaled(values)
            mixed = front_end.mixtures.unrounded(scaled, bits)
            yield front_end.quantise(values, bits), np.hstack([scaled, mixed])
