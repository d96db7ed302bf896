"""Readying prototypes on layers for the classes that the core will be taught later."""

from dataclasses import replace

import numpy as np

from ni1000.golden.layers.dense import to_lanes
from ni1000.golden.layers.distance import city_block
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.footprint import Footprint
from ni1000.spec.formats import RECTIFIER_FLOOR, Integers, largest_value
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import LAYERS_PRESET, PRESETS

HANDICAP = 0.27  # as a share of the usual distance to the nearest prototype
JUDGED_VECTORS = 1000
# A smaller radius stores more of the lessons. It takes these shares with this many places free.
FREE_PLACES, RADIUS_SHARES = (48, 112), (1.0, 0.6)


def ready_for_lessons(image: PrototypeImage, features: Integers) -> PrototypeImage:
    """The image with the same classes and verdicts, but in which a lesson counts for more."""
    last = image.shape.layers[-1]
    if image.kind is not Kind.PRCE and not (last.sigmoid or last.mean):
        some = features[:: 1 + len(features) // JUDGED_VECTORS]
        usual = np.median(city_block(some, image.weights).min(axis=1))
        image = handicapped(image, int(HANDICAP * usual))
    if image.kind is not Kind.KNN:  # the others' radii also decide what is "unknown"
        return image
    free = Footprint(PRESETS[LAYERS_PRESET], image.shape).room - len(image.label)
    radius = int(image.max_radius * np.interp(free, FREE_PLACES, RADIUS_SHARES))
    return replace(image, max_radius=max(radius, image.min_radius))


def handicapped(image: PrototypeImage, most: int) -> PrototypeImage:
    """Add the same amount, up to ``most``, to every prototype's distances and to its radius.

    A trained prototype is a mean, so it is nearer to everything than a single lesson is, and would
    take the lesson's samples. No feature lies below the rectifier's floor, so each step by which a
    weight sinks below it adds exactly 1 to the distance from any sample.
    """
    weights = image.weights.astype(np.int64)
    floor = to_lanes(np.array(RECTIFIER_FLOOR), image.bits)
    spare = np.where(weights <= floor, weights + largest_value(image.bits), 0)
    amount = min(most, spare.sum(axis=1).min(), image.shape.radius_limit - image.radius.max())
    sunk = np.diff(np.minimum(spare.cumsum(axis=1), amount), axis=1, prepend=0)
    return replace(image, weights=(weights - sunk).astype(np.int8), radius=image.radius + amount)
