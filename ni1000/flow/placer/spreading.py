"""Finding a place for each group: its wires pull it to its neighbours, and crowding parts them.

Crowding is the field of Lu and others' ePlace, in which each group is an electric charge. It grows
stronger in every step, until the groups cover the die evenly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.optimize import linear_sum_assignment

from ni1000.flow.placer.groups import FLIP_FLOP, LUT, Packed
from ni1000.flow.placer.paths import Paths
from ni1000.spec.formats import Floats, Integers

STEPS, MOMENTUM = 1200, 0.9
BINS = 96, 72
# These go from the first value to the second, by the same factor in each step.
CROWDING = 2e-5, 1.0
BLUR_TILES = 8, 0.5  # a net's length is smoothed over this distance
SITE_PULL = 0.001, 10  # on a hard block, for each of its wires
STIFFNESS = 8  # of the crowding, for a unit of area
FLIP_FLOP_AREA = 0.6  # of a LUT's: many fit beside LUTs that have none
# Fillers, which have no wires, make up this share of the die. A denser design is slow to route.
DENSITY, FILLER_AREA = 0.5, 2
REVIEW_STEPS = 10  # between new looks at the paths and at the hard blocks' sites
SETTLED = 0.8  # of the steps. After them, hard blocks stay on their sites
# At each review, a wire whose path is slower than the aim pulls harder, and any other eases. The
# aim is about the best that any core reaches, so a placement does not depend on the clock.
AIM_NS, TIGHTENING, EASING = 6.4, 1.5, 0.2
FIRST_PULL, MOST_PULL = 0.5, 60


class Blocks(NamedTuple):
    groups: Integers  # the hard blocks of one type
    sites: Floats  # x and y of the sites for that type

    def nearest(self, places: Floats) -> Integers:
        """The number of each block's site. No two blocks share one."""
        gaps = places[:, self.groups, None] - self.sites[:, None, :]
        return np.asarray(linear_sum_assignment(np.square(gaps).sum(axis=0))[1])


class Die(NamedTuple):
    low: Floats  # the least x and y, as a column
    high: Floats
    luts: int
    blocks: Sequence[Blocks]


def spread(packed: Packed, paths: Paths, die: Die, rng: np.random.Generator) -> Floats:
    """The x of each group, and then the y."""
    own = np.maximum(packed.count(LUT), FLIP_FLOP_AREA * packed.count(FLIP_FLOP))
    fillers = int(max(DENSITY * die.luts - own.sum(), 0) / FILLER_AREA)
    area, middle = np.r_[own, np.full(fillers, FILLER_AREA)], (die.low + die.high) / 2
    places = np.c_[rng.normal(middle, 1, (2, len(own))), rng.uniform(*die[:2], (2, fillers))]
    nets, late = _Nets(packed, len(area)), _LateWires(packed.ends, len(area))
    speed, sites, is_hard = np.zeros_like(places), places.copy(), np.zeros(len(area), bool)
    for each in die.blocks:
        is_hard[each.groups] = True

    first, last = np.transpose([CROWDING, BLUR_TILES, SITE_PULL])
    schedule = np.geomspace(first, last, STEPS)
    for step, (crowding, blur, site_pull) in enumerate(schedule):
        is_settled = step >= SETTLED * STEPS
        if step % REVIEW_STEPS == 0:
            late.review(paths.slowest(places[:, packed.group_of]) / AIM_NS - 1)
            for each in () if is_settled else die.blocks:
                sites[:, each.groups] = each.sites[:, each.nearest(places)]
        ahead = np.clip(places + MOMENTUM * speed, die.low, die.high)
        spring, charge = is_hard * site_pull * nets.wires / blur, crowding * area
        slope = nets.slope(ahead, blur) + late.slope(ahead, blur) + spring * (ahead - sites)
        slope += charge * _field(ahead, area, die)
        curvature = (nets.wires + late.wires) / blur + spring + STIFFNESS * charge
        speed = MOMENTUM * speed - slope / curvature
        places = np.where(is_hard & is_settled, sites, np.clip(places + speed, die.low, die.high))
    return places[:, : len(own)]


class _Nets:
    """A net's length is the width of the box around its groups, plus the height."""

    def __init__(self, packed: Packed, count: int) -> None:
        nets, groups = np.unique([np.tile(packed.nets, 2), packed.ends.ravel()], axis=1)
        is_open = np.bincount(nets)[nets] > 1
        _, self._starts, self._nets = np.unique(nets[is_open], True, True)
        self._groups = groups[is_open]
        self.wires = np.bincount(self._groups, minlength=count) + 0.5

    def slope(self, places: Floats, blur: float) -> Floats:
        """The gradient of the nets' total length, at each group."""
        slopes = []
        for along in (places / blur).astype(np.float32):
            pins = along[self._groups]
            shares = self._softmax(pins) - self._softmax(-pins)
            slopes.append(np.bincount(self._groups, shares, len(along)))
        return np.array(slopes)

    def _softmax(self, pins: Floats) -> Floats:
        powers = np.exp(pins - np.maximum.reduceat(pins, self._starts)[self._nets])
        return np.asarray(powers / np.add.reduceat(powers, self._starts)[self._nets])


class _LateWires:
    """A wire on a slow path pulls its two ends together, as if it were several nets."""

    def __init__(self, ends: Integers, count: int) -> None:
        self._ends, self._count, self._pulls = ends, count, np.zeros(ends.shape[1])

    def review(self, lateness: Floats) -> None:
        growth = np.exp(np.maximum(TIGHTENING * lateness, EASING * lateness))
        self._pulls = np.clip((self._pulls + FIRST_PULL) * growth - FIRST_PULL, 0, MOST_PULL)
        chosen = np.flatnonzero(self._pulls * (self._ends[0] != self._ends[1]))
        self._pairs, self._pull = self._ends[:, chosen], self._pulls[chosen]
        self.wires = np.bincount(self._pairs.ravel(), np.tile(self._pull, 2), self._count)

    def slope(self, places: Floats, blur: float) -> Floats:
        first, second = self._pairs
        forces = self._pull * np.tanh((places[:, first] - places[:, second]) / (2 * blur))
        ends = self._pairs.ravel()
        return np.array([np.bincount(ends, np.r_[each, -each], self._count) for each in forces])


def _field(places: Floats, area: Floats, die: Die) -> Floats:
    """The slope of the potential at each group. Four bins share each group's charge."""
    across, down = BINS
    parts, whole = np.modf((places - die.low) / (die.high - die.low) * (np.c_[BINS].T - 1.001))
    first, (x, y) = (whole[0] * down + whole[1]).astype(np.int64), parts
    bins = first + np.c_[0, 1, down, down + 1].T
    shares = np.array([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])
    charge = np.bincount(bins.ravel(), (shares * area).ravel(), across * down).reshape(BINS)
    waves = np.add.outer(*(np.square(np.pi * np.arange(n) / n) for n in BINS))
    waves[0, 0] = np.inf
    potential = fft.idctn(fft.dctn(charge) / waves)
    return np.array([(each.ravel()[bins] * shares).sum(axis=0) for each in np.gradient(potential)])
