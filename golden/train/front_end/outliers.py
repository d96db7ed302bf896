"""Finding wild values, such as a logger's -9999 for "no reading", so that they set no scale.

A value is wild if a wide gap separates it from all the ordinary values of its column. A heavy tail
has no such gap, and a class whose measurements lie far from the others is not wild.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ni1000.golden.notes import note
from ni1000.golden.train.examples import Examples
from ni1000.spec.formats import Floats, Integers

GAP = 8  # a wild value is this many times as far from the median as any ordinary one
SPARSE_GAP = 32  # the same, in a column that mostly holds one value, where a few others say little
ROW_GAP = 3  # the same, if ROW_SHARE of a row's values are that far
ROW_SHARE = 0.25
MOST_ROWS = 0.15  # the largest share of all rows that can be wild in one column
MOST_OF_CLASS = 0.4  # the same, for any one class
MOST_MARKED = 0.45  # the same, for one value that recurs, and so marks "no reading"
FEW = 2  # this many wild rows are not a class of measurements, whatever their label
COMMON_SHARE = 0.1  # wild values in this share of a class may be a fault that is sometimes large
TAMED = 1.5  # those are brought in to this many times the farthest ordinary value


def without_wild_rows(examples: Examples) -> Examples:
    """The examples without those that are wild as a whole, and so hold no reading. It warns.

    A sound sample of its class takes each one's place. With the same number of samples, a seed
    makes the same random choices, so the model stays close to the one that clean data would give.
    """
    samples, truth = examples.samples, examples.truth
    rows = samples.reshape(len(samples), -1)
    wild = _wild_rows(rows, truth) if examples.is_table else wild_images(rows, truth)
    wild &= _is_minority(wild, truth)[truth]  # the others must stay, or their class would vanish
    if not wild.any() or _are_of_one_class(rows[wild], truth, wild):
        return examples
    note(
        f"{wild.sum():,} of {len(wild):,} samples are outliers, far from all the others, so are "
        f"left out; the first is sample {wild.argmax() + 1:,}"
    )
    source = np.arange(len(wild))
    for members in (np.flatnonzero(truth == index) for index in np.unique(truth[wild])):
        sound, replaced = members[~wild[members]], members[wild[members]]
        source[replaced] = sound[: len(replaced)]
    return replace(examples, samples=samples[source])


def tamed(values: Floats, truth: Integers) -> Floats:
    """A table's features with any wild values replaced, to fit a front end to."""
    found = np.column_stack([_tamed(column, truth) for column in values.T])
    if count := np.sum(found != values):
        first = values[found != values][0]
        note(
            f"{count:,} values are outliers, far from all others in their columns, such as "
            f"{first:g}: they are clipped, and do not set the scale"
        )
    return found


def wild_images(images: NDArray[Any], truth: Integers) -> NDArray[np.bool_]:
    """Which images are wild. Their pixels share a unit, so each is judged by its farthest."""
    pixels = images.reshape(len(images), -1)
    centre = np.float64(np.median(pixels[:: 1 + len(pixels) // 1000].astype(np.float64)))
    above, below = pixels.max(axis=1) - centre, pixels.min(axis=1) - centre
    farthest = np.where(above > -below, above, below)
    return np.abs(farthest) > _edge(farthest, truth, GAP)


def _wild_rows(values: Floats, truth: Integers) -> NDArray[np.bool_]:
    votes, voters = np.zeros(len(values)), 0
    for column in values.T:
        offset = column - np.median(column)
        votes += np.abs(offset) > _edge(offset, truth, ROW_GAP)
        voters += bool(offset.any())
    return votes >= max(ROW_SHARE * voters, 2)


def _are_of_one_class(rows: NDArray[Any], truth: Integers, wild: NDArray[np.bool_]) -> bool:
    """Whether the wild rows are readings after all, of a fault that is sometimes very large."""
    counts = np.bincount(truth[wild])
    is_one_class = counts.max() >= 0.9 * wild.sum() and _is_common(wild, truth)[counts.argmax()]
    return bool(is_one_class) and 2 * len(np.unique(rows, axis=0)) > len(rows)


def _tamed(column: Floats, truth: Integers) -> Floats:
    offset = column - (median := np.median(column))
    is_sparse = 2 * np.count_nonzero(offset) < len(offset)
    edge = _edge(offset, truth, SPARSE_GAP if is_sparse else GAP)
    wild = np.abs(offset) > edge
    # Values that are common in a class may be what marks it, so they keep some of the range.
    marks = _is_common(wild, truth) | ~_is_minority(wild, truth)
    reach = np.where(marks, TAMED * edge, 0)[truth]
    return np.where(wild, median + np.copysign(reach, offset), column)


def _edge(offset: Floats, truth: Integers, gap: float) -> float:
    """The largest ordinary distance from the median, or infinity if all are ordinary."""
    distance = np.abs(offset)
    ordered = np.sort(distance[distance > 0])
    most = min(max(int(MOST_MARKED * len(distance)), 1), len(ordered) // 2)
    top = ordered[len(ordered) - most - 1 :]
    for edge in top[:-1][top[1:] > gap * top[:-1]]:
        wild = distance > edge
        values = np.unique(offset[wild])
        is_mark = len(set(np.sign(values))) == len(values) and np.abs(values).min() > GAP * edge
        is_rare = wild.sum() <= max(MOST_ROWS * len(wild), 1)
        is_scattered = np.all(_is_minority(wild, truth) | (np.bincount(truth, wild) <= FEW))
        if is_mark or (is_rare and is_scattered):
            return float(edge)
    return np.inf


def _is_common(rows: NDArray[np.bool_], truth: Integers) -> NDArray[np.bool_]:
    """For each class, whether these rows are a real part of it."""
    return np.bincount(truth, rows) >= np.maximum(COMMON_SHARE * np.bincount(truth), FEW + 1)


def _is_minority(rows: NDArray[np.bool_], truth: Integers) -> NDArray[np.bool_]:
    """For each class, whether these rows are a small part of it."""
    return np.bincount(truth, rows) <= MOST_OF_CLASS * np.bincount(truth)
