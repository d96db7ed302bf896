"""Choosing the distance at which PRCE's kernels fall to zero, and a sample becomes "unknown"."""

import numpy as np

from ni1000.golden.heads import learning, prototypes
from ni1000.golden.layers.distance import city_block
from ni1000.golden.train.examples import Vectors
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Integers, largest_value

REACHES = 2 ** np.arange(-2, 3.1, 0.25)  # to try, in units of the largest radius
REACH_DISTANCES = 1 << 22  # the hold-out is thinned to about this many distances


def room(image: PrototypeImage) -> int:
    """The least distance from a prototype to a vector whose inputs are all clipped.

    However far a sample is, clipping brings it that close. So no kernel may reach further.
    """
    to_corner = (largest_value(image.bits) - np.abs(image.weights.astype(np.int64))).sum(axis=1)
    return max(int(to_corner.min()), 1)


def best_reach(image: PrototypeImage, hold_out: Vectors) -> tuple[float, int, int]:
    """The most accurate reach within the ``room``; of ties, the middle one, or the nearest to it.

    Also returns how many of the hold-out it gets right, and the most that any reach does.
    """
    if not len(hold_out):
        return min(image.max_radius, room(image)), 0, 0
    hold_out = hold_out[:: max(1, len(hold_out) * len(image.label) // REACH_DISTANCES)]
    distance = city_block(hold_out.x, image.weights)
    reaches = np.sort(np.append(REACHES * image.max_radius, room(image)))
    right = np.array([_right(image, reach, distance, hold_out.truth) for reach in reaches])
    most = right[reaches <= room(image)].max()
    ties = reaches[right == most]
    allowed = ties[ties <= room(image)]
    return float(allowed[min(len(ties) // 2, len(allowed) - 1)]), int(most), int(right.max())


def _right(image: PrototypeImage, reach: float, distance: Integers, truth: Integers) -> int:
    scores = prototypes.densities(learning.with_reach(image, reach), distance)
    return int(np.sum(scores.any(axis=1) & (scores.argmax(axis=1) == truth)))
