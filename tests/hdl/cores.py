"""Cores that are quick in Amaranth's simulator, and models in the form that their ports take."""

from dataclasses import replace

import numpy as np

from ni1000.hdl.store.contents import built_in
from ni1000.hdl.store.payloads import fields_layout
from ni1000.spec import Config
from ni1000.spec.kinds import KINDS
from ni1000.spec.shape import Shape
from ni1000.spec.words import ceil_div
from tests import models

# Chunks of 8 values, and groups of 4 neurons in 2 slots. The largest model fills every memory.
PAIRS = Config(
    lanes=32,
    units=4,
    weights=288,
    neurons=12,
    inputs=24,
    classes=5,
    output_weights=72,
    hidden_per_cycle=2,
    classes_per_cycle=2,
    neighbours=3,
    modes=tuple(KINDS),
)
# Groups of 4 slots, which is enough for registers on `room` and `claim`.
RELAYED = replace(PAIRS, hidden_per_cycle=1, relays=1)
# One unit of the widest values, and no learning.
SINGLE = replace(PAIRS, bits=8, lanes=4, units=1, hidden_per_cycle=1, modes=("cityblock",))


def shape_for(config, kind, inputs, neurons, classes=3):
    neighbours = kind.neighbour_limits(config.neighbours)[1]
    return Shape(config.bits, inputs, neurons, classes, kind, neighbours)


def any_image(rng, shape):
    """Every field from its whole range. It needs only the family's declaration."""
    family, values = shape.kind.family, dict(vars(shape))
    for part in family.layout:
        if vector := part.vector:
            sizes = shape.sizes(part.per, vector.along)
            values[vector.name] = rng.integers(*vector.limits(shape), sizes, endpoint=True)
        for name, form in part.fields.items():
            low, high = form.min, form.max
            if limit := family.layout.limits.get(name):
                low, high = values.get(limit.low, limit.low), getattr(shape, limit.high)
            drawn = rng.integers(low, high, shape.sizes(part.per), endpoint=True)
            values[name] = drawn if drawn.ndim else int(drawn)
    return family.image.from_fields(values | {"front_end": None})


def contents_of(config, image):
    return built_in(config, models.as_model(image))


def shape_port(config, image):
    return contents_of(config, image).state["shape"]


def chunks_of(config, vector):
    """A vector as the front end sends it. `norm` means something only in the last chunk."""
    count = ceil_div(len(vector), config.unit_lanes)
    padded = np.pad(np.asarray(vector, int), (0, count * config.unit_lanes - len(vector)))
    return [
        {
            "data": [{"magnitude": abs(value), "negative": value < 0} for value in values],
            "last": n == count - 1,
            "norm": int(np.abs(padded).sum()) if n == count - 1 else 0,
        }
        for n, values in enumerate(padded.reshape(count, -1).tolist())
    ]


def packed_records(config, image, per):
    """The bits of each neuron's record, or of each class's."""
    layout = fields_layout(config, image.shape.kind.family, per)
    return [
        layout.const({name: int(getattr(image, name)[n]) for name in layout.members}).as_bits()
        for n in range(image.shape.count(per))
    ]
