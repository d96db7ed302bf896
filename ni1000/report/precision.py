"""What rounding and clipping do to each stage of a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden import kinds
from ni1000.golden.layers import floats
from ni1000.golden.model import Model
from ni1000.spec.formats import Floats, Integers, largest_value
from ni1000.spec.image import Image
from ni1000.spec.shape import Shape

BLOCK_ROWS = 256
BLOCK_VALUES = 1 << 19  # in the layers' patches and stages
# Layers are slow in floating point. This many comparisons of a weight take a few seconds.
MOST_COMPARISONS = 500_000_000
FEWEST_ROWS = 20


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


def affordable_rows(shape: Shape, samples: int) -> Integers:
    """The samples to compare with floating point: all, or with large layers a random few."""
    each = sum(layer.grid.size * layer.inputs for layer in shape.layers)
    most = max(FEWEST_ROWS, MOST_COMPARISONS // each) if each else samples
    return np.sort(np.random.default_rng(0).permutation(samples)[:most])


def compare_with_floats(model: Model, samples: NDArray[Any]) -> tuple[Integers, dict[str, Loss]]:
    """The classes that the same weights give with no rounding, and each stage's loss."""
    image, width = model.image, model.inputs - len(model.front_end.mixtures)
    limit, head = largest_value(image.bits), kinds.head_of(image)
    classes, losses = [], dict[str, Loss]()
    for x, unclipped in _inputs(model, samples):
        real_x, integer = unclipped.clip(-limit, limit), kinds.stages(image, x)
        real = _float_stages(image, real_x)
        clipped = floats.saturated(image, integer) | head.saturated(image, x, integer)
        classes.append(real.pop("class"))
        for name, part in (("features", np.s_[:, :width]), ("mixtures", np.s_[:, width:])):
            integer[name], clipped[name] = x[part], np.abs(np.rint(unclipped[part])) > limit
        real = {"features": real_x[:, :width], "mixtures": real_x[:, width:]} | real
        for name, values in real.items():
            if values.size:
                losses.setdefault(name, Loss()).add(integer[name], values, clipped.get(name))
    return np.concatenate(classes), losses


def _float_stages(image: Image, x: Floats) -> dict[str, NDArray[Any]]:
    head = kinds.head_of(image)
    if not image.layers:
        return head.float_stages(image, x)
    found, hidden = floats.stages(image, x)
    taken = head.float_take(image.layers[-1].shape, hidden, image.bits)
    return found | head.float_stages(image, taken)


def _inputs(model: Model, samples: NDArray[Any]) -> Iterator[tuple[Integers, Floats]]:
    """The core's inputs, and the same before rounding and clipping, a few rows at a time."""
    front_end, bits = model.front_end, model.image.bits
    layers = model.image.shape.layers
    each = sum(layer.grid.positions * (layer.inputs + layer.neurons) for layer in layers)
    step = int(np.clip(BLOCK_VALUES // max(each, 1), 1, BLOCK_ROWS))
    for start in range(0, len(samples), step):
        for values in front_end.feature_blocks(samples[start : start + step]):
            scaled = front_end.scaled(values)
            mixed = front_end.mixtures.unrounded(scaled, bits)
            yield front_end.quantise(values, bits), np.hstack([scaled, mixed])
