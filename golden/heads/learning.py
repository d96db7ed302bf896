"""How prototypes learn and count. The hardware must equal this, bit for bit.

The rule is that of General Vision's NeuroMem. A label is a class's index, or ``NONE`` for a
counter-example.
"""

from dataclasses import replace

import numpy as np

from ni1000.golden.layers import stack
from ni1000.golden.layers.dense import to_lanes
from ni1000.golden.layers.distance import city_block
from ni1000.golden.rounding import saturate
from ni1000.golden.stages import Stages
from ni1000.spec import formats, packets
from ni1000.spec.arguments import as_integer
from ni1000.spec.errors import InputError
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Integers
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import NONE
from ni1000.spec.shape import MAX_CLASSES, Shape
from ni1000.spec.words import check_field

DEFAULT_MIN_RADIUS = 2
BLOCK_DISTANCES = 1 << 20


def blank_image(shape: Shape, min_radius: int, max_radius: int) -> PrototypeImage:
    """An image with no prototypes. Those that it learns get a reach of ``max_radius``."""
    none = np.zeros(0, np.int64)
    image = PrototypeImage(
        kind=shape.kind,
        bits=shape.bits,
        classes=shape.classes,
        neighbours=shape.neighbours,
        min_radius=min_radius,
        max_radius=max_radius,
        new_decay=0,
        decay_shift=0,
        weights=np.zeros((0, shape.inputs), np.int8),
        label=none,
        radius=none,
        count=none,
        decay=none,
    )
    return with_reach(image, max_radius)


def with_reach(image: PrototypeImage, reach: float) -> PrototypeImage:
    """Give every prototype the decay that makes its kernel underflow at the distance ``reach``."""
    rate = formats.KERNEL_OUTPUT.bits * formats.KERNEL_INPUT.one / reach
    shift = int(np.clip(np.log2(formats.DECAY.max / rate), 0, formats.SHIFT.max))
    decay = min(int(np.ceil(rate * 2**shift)), formats.DECAY.max)
    return replace(
        image, new_decay=decay, decay_shift=shift, decay=np.full(len(image.label), decay)
    )


def with_radius(image: PrototypeImage, radius: int) -> PrototypeImage:
    """The image with one radius for all its prototypes, which new ones cannot exceed."""
    radius = as_integer("threshold", radius, 1, image.shape.radius_limit)
    least, radii = min(DEFAULT_MIN_RADIUS, radius), np.full(len(image.label), radius)
    return replace(image, min_radius=least, max_radius=radius, radius=radii)


def storing_all(image: PrototypeImage) -> PrototypeImage:
    """The image with the least radii, so that learning skips only a copy of a stored vector."""
    return replace(image, min_radius=1, max_radius=1, radius=np.ones_like(image.radius))


def check_can_store_all(kind: Kind, max_radius: int | None) -> None:
    if kind is not Kind.KNN:
        raise InputError(f"store_all is for the kind knn, not {kind.name.lower()}")
    if max_radius is not None:
        raise InputError("store_all sets every radius, so it cannot go with max_radius")


def check_lessons(shape: Shape, x: Integers, labels: Integers) -> None:
    shape.check_inputs(x)
    check_field("the labels", labels, (len(x),), NONE, MAX_CLASSES - 1)


def _as_prototypes(image: PrototypeImage, x: Integers) -> Integers:
    """The vectors that the prototypes meet, and that learning stores."""
    return to_lanes(stack.activations(image, x), image.bits) if image.layers else x


def learn(
    image: PrototypeImage, x: Integers, labels: Integers, capacity: int
) -> tuple[PrototypeImage, Stages]:
    """Learn each vector in turn, into a memory of ``capacity`` prototypes."""
    check_lessons(image.shape, x, labels)
    x = _as_prototypes(image, x)
    size = before = len(image.label)
    spare = min(len(x), max(capacity - size, 0))
    weights = np.pad(image.weights.astype(np.int16), ((0, spare), (0, 0)))
    label, radius = (np.pad(a.astype(np.int64), (0, spare)) for a in (image.label, image.radius))
    lessons = _no_lessons(len(x))
    for n, (vector, truth) in enumerate(zip(x.astype(np.int16), labels, strict=True)):
        distance = np.abs(weights[:size] - vector).sum(axis=1, dtype=np.int32)
        fires, other = distance < radius[:size], label[:size] != truth
        shrinks = np.flatnonzero(fires & other & (radius[:size] > image.min_radius))
        radius[shrinks] = np.maximum(distance[shrinks], image.min_radius)
        lessons["changed"][n] = len(shrinks)
        if truth == NONE or (fires & ~other).any():
            continue
        if size >= capacity:
            lessons["full"][n] = 1
            continue
        weights[size], label[size] = vector, truth
        radius[size] = max(distance[other].min(initial=image.max_radius), image.min_radius)
        lessons["committed"][n] = 1
        size += 1
    learned = replace(
        image,
        classes=max(image.classes, int(labels.max(initial=NONE)) + 1),
        weights=weights[:size].astype(np.int8),
        label=label[:size],
        radius=radius[:size],
        count=np.append(image.count, np.full(size - before, 1)),
        decay=np.append(image.decay, np.full(size - before, image.new_decay)),
    )
    return learned, lessons


def count(
    image: PrototypeImage, x: Integers, labels: Integers, restart: bool
) -> tuple[PrototypeImage, Stages]:
    """Add each vector to the count of every prototype of its class that it fires.

    With ``restart``, the counts start again from zero at the first vector.
    """
    check_lessons(image.shape, x, labels)
    x = _as_prototypes(image, x)
    counts = image.count.astype(np.int64) * (not restart or not len(x))
    lessons = _no_lessons(len(x))
    step = max(1, BLOCK_DISTANCES // max(len(counts), 1))
    for block in (slice(start, start + step) for start in range(0, len(x), step)):
        fires = city_block(x[block], image.weights) < image.radius
        inside = fires & (image.label == labels[block, None])
        counts += inside.sum(axis=0)
        lessons["changed"][block] = inside.sum(axis=1)
    return replace(image, count=saturate(counts, formats.VECTOR_COUNT)), lessons


def _no_lessons(vectors: int) -> dict[str, np.ndarray]:
    return {name: np.zeros(vectors, np.int64) for name in packets.LESSON.fields}
