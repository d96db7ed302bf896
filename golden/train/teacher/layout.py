"""How a user's sample is laid out, beside the teacher's input: channels first, last, or flat."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.front_end.samples import is_row, squeezed
from ni1000.golden.train.deep.plan import MOST_COLOURS, PICTURE_RATIO
from ni1000.spec.errors import InputError
from ni1000.spec.formats import Integers
from ni1000.spec.volume import Volume

Sizes = Sequence[int | None]  # None where any size will do


class Grid(NamedTuple):
    """A sample's values as the core orders them."""

    volume: Volume
    channels_first: bool  # in the user's sample

    @property
    def channels(self) -> Integers:
        """The channel of each value of the user's flat sample."""
        channels, positions = np.arange(self.volume.channels), self.volume.positions
        return channels.repeat(positions) if self.channels_first else np.tile(channels, positions)

    @property
    def shape(self) -> tuple[int, ...]:
        return squeezed((self.volume.height, self.volume.width, self.volume.channels))

    def arranged(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The user's samples in that shape."""
        if not self.channels_first:
            return samples.reshape(-1, *self.shape)
        planes = samples.reshape(-1, self.shape[-1], *self.shape[:-1])
        return np.ascontiguousarray(np.moveaxis(planes, 1, -1))


def teacher_order(given: tuple[int, ...], wanted: Sizes | None, advice: str) -> Integers:
    """An array of the teacher's shape, with each input's place in the user's flat sample.

    ``advice`` is for samples that do not suit it.
    """
    places = np.arange(math.prod(given)).reshape(given)
    if wanted is None:
        return places
    bare = places.reshape(squeezed(given))
    turned = [np.moveaxis(bare, -1, 0), np.moveaxis(bare, 0, -1)]
    for each in (bare, *turned, bare.ravel()):
        if wanted.count(None) <= each.ndim and (shape := _filled(wanted, each.shape)):
            return each.reshape(shape)
    known = [size for size in wanted if size]
    if bare.ndim == 1 and len(known) == len(wanted) and math.prod(known) == bare.size:
        return bare.reshape(known)
    takes, has = (" x ".join(str(size or "any") for size in each) for each in (wanted, given))
    raise InputError(f"it takes samples of {takes} values, but these have {has}: {advice}")


def grid_of(places: Integers, volume: Volume) -> Grid | None:
    """``places`` has each value's place in the user's sample, in the core's order."""
    plain = np.arange(volume.size)
    if np.array_equal(places, plain):
        return Grid(volume, False)
    is_first = np.array_equal(places, plain.reshape(volume.channels, -1).T.ravel())
    return Grid(volume, True) if is_first else None


def guess_grid(given: tuple[int, ...], wanted: tuple[int, ...]) -> Grid:
    """From the shapes alone. The channels are at the shorter end."""
    shape = squeezed(wanted if is_row(given) else given)
    is_first = shape[0] < shape[-1]
    if len(shape) == 3:
        first, middle, last = shape
        return Grid(Volume(middle, last, first) if is_first else Volume(*shape), is_first)
    if len(shape) != 2:
        is_signal = len(shape) == 1 and len(wanted) > 1
        return Grid(Volume(1, *(shape[0], 1) if is_signal else (1, math.prod(shape))), False)
    is_picture = min(shape) > MOST_COLOURS and max(shape) <= PICTURE_RATIO * min(shape)
    if is_picture or len(wanted) > 2:
        return Grid(Volume(*shape, 1), False)
    return Grid(Volume(1, max(shape), min(shape)), is_first)


def _filled(wanted: Sizes, sizes: tuple[int, ...]) -> tuple[int, ...] | None:
    """The teacher's shape with these sizes, in order, if they suit it. Its other axes are 1."""
    if not wanted:
        return None if sizes and sizes != (1,) else ()
    *others, last = wanted
    if sizes and last in (None, sizes[-1]) and (rest := _filled(others, sizes[:-1])) is not None:
        return *rest, sizes[-1]
    if last in (None, 1) and (rest := _filled(others, sizes)) is not None:
        return *rest, 1
    return None
