"""Seeded models and inputs for tests."""

from dataclasses import replace

import numpy as np

from ni1000.golden import integer_mlp
from ni1000.golden.distance import minus_and_plus
from ni1000.golden.front_end import FrontEnd
from ni1000.golden.model import Model
from ni1000.spec import formats
from ni1000.spec.image import Image


def draw(rng, form, size):
    return rng.integers(form.min, form.max, size, endpoint=True)


def random_inputs(rng, shape, count):
    limit = formats.largest_value(shape.bits)
    return rng.integers(-limit, limit, (count, shape.inputs), endpoint=True).astype(np.int8)


def random_image(rng, shape):
    """Shifts are chosen so that most activations and scores lie on the sigmoid's slope.

    With random shifts nearly all would saturate, and hide faults in the arithmetic before them.
    """
    weights, probe = random_inputs(rng, shape, shape.neurons), random_inputs(rng, shape, 16)
    minus, plus = minus_and_plus(probe, weights)
    typical = np.abs(plus**2 - minus**2).mean(axis=0) + 1
    shift = np.log2(typical) + formats.PRESHIFT - 9 + rng.integers(-1, 2, shape.neurons)
    image = Image(
        bits=shape.bits,
        weights=weights,
        gain=draw(rng, formats.GAIN, shape.neurons),
        shift=np.clip(shift, 0, formats.SHIFT.max).astype(int),
        bias=rng.integers(-128, 128, shape.neurons),
        output_weights=draw(rng, formats.OUTPUT_WEIGHT, (shape.classes, shape.neurons)),
        output_bias=rng.integers(-5000, 5000, shape.classes),
        score_shift=0,
        threshold=0,
    )
    stages = integer_mlp.stages(image, probe)
    score_shift = np.clip(np.log2(np.abs(stages["sums"]).mean() + 1) - 7, 0, 15)
    return replace(image, score_shift=int(score_shift), threshold=int(np.median(stages["margin"])))


def wild_image(rng, shape):
    """Every field from its whole range, so that the saturations work."""
    return replace(
        random_image(rng, shape),
        shift=draw(rng, formats.SHIFT, shape.neurons),
        bias=draw(rng, formats.BIAS, shape.neurons),
        output_bias=draw(rng, formats.OUTPUT_BIAS, shape.classes),
        score_shift=int(draw(rng, formats.SCORE_SHIFT, ())),
        threshold=int(draw(rng, formats.MARGIN, ())),
    )


def extreme_image(shape):
    """With `extreme_inputs`, it reaches the largest distance, squares, sum and margin."""
    limit, neurons = formats.largest_value(shape.bits), shape.neurons
    lowest = np.arange(shape.classes) > 0
    weight, bias = formats.OUTPUT_WEIGHT, formats.OUTPUT_BIAS
    return Image(
        bits=shape.bits,
        weights=np.full((neurons, shape.inputs), -limit),
        gain=np.full(neurons, formats.GAIN.min),
        shift=np.zeros(neurons, int),
        bias=np.full(neurons, formats.BIAS.max),
        output_weights=np.where(lowest, weight.min, weight.max)[:, None].repeat(neurons, axis=1),
        output_bias=np.where(lowest, bias.min, bias.max),
        score_shift=formats.SCORE_SHIFT.max,
        threshold=formats.MARGIN.max,
    )


def extreme_inputs(shape):
    limit = formats.largest_value(shape.bits)
    alternating = np.where(np.arange(shape.inputs) % 2, limit, -limit)
    return np.vstack([np.outer([limit, -limit, 0], np.ones(shape.inputs, int)), alternating])


def tied_image(rng, shape):
    """Every class but the first has the same sum, and the first is that or one less."""
    image = random_image(rng, shape)
    bias = np.zeros(shape.classes, int)
    bias[0] = -int(shape.classes > 2)
    weights = np.tile(image.output_weights[0], (shape.classes, 1))
    return replace(image, output_weights=weights, output_bias=bias, threshold=1)


def as_model(image):
    """A model whose front end passes integers through."""
    shape = image.shape
    front_end = FrontEnd(
        features="raw",
        sample_shape=(shape.inputs,),
        offset=np.zeros(shape.inputs),
        scale=np.ones(shape.inputs),
    )
    names = tuple(f"c{index}" for index in range(shape.classes))
    return Model(front_end=front_end, class_names=names, image=image)
