"""Seeded models and inputs for tests."""

from dataclasses import replace

import numpy as np

from ni1000.golden.front_end.columns import Columns
from ni1000.golden.front_end.encoding import FrontEnd
from ni1000.golden.front_end.mixtures import Mixtures
from ni1000.golden.heads import learning, mlp
from ni1000.golden.layers.distance import city_block, minus_and_plus
from ni1000.golden.metrics import measure, true_classes
from ni1000.golden.model import Model
from ni1000.spec import formats
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.packets import NONE
from ni1000.spec.shape import Shape

# Class names that mean something in C, Verilog or Markdown.
AWKWARD_NAMES = (
    *('"); exit(1); //', "*/ ??/", "100%s %d\\", "two\nlines\x1b[2J", "`define x | y"),
    *("<b>&amp;*x*[a](b)", "Grüße 猫7", ""),
)


def draw(rng, form, size):
    return rng.integers(form.min, form.max, size, endpoint=True)


def random_inputs(rng, shape, count):
    limit = formats.largest_value(shape.bits)
    return rng.integers(-limit, limit, (count, shape.width), endpoint=True).astype(np.int8)


def random_image(rng, shape):
    """Shifts are chosen so that most activations and scores lie on the sigmoid's slope.

    With random shifts nearly all would saturate, and hide faults in the arithmetic before them.
    """
    weights, probe = random_inputs(rng, shape, shape.neurons), random_inputs(rng, shape, 16)
    minus, plus = minus_and_plus(probe, weights)
    typical = np.abs(plus**2 - minus**2).mean(axis=0) + 1
    shift = np.log2(typical) + formats.PRESHIFT - 9 + rng.integers(-1, 2, shape.neurons)
    image = MlpImage(
        bits=shape.bits,
        weights=weights,
        gain=draw(rng, formats.GAIN, shape.neurons),
        shift=np.clip(shift, 0, formats.SHIFT.max).astype(int),
        bias=rng.integers(-128, 128, shape.neurons),
        output_weights=draw(rng, formats.OUTPUT_WEIGHT, (shape.classes, shape.neurons)),
        output_bias=rng.integers(-5000, 5000, shape.classes),
        score_shift=0,
        threshold=0,
        distances=shape.distances,
    )
    stages = mlp.stages(image, probe)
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
    return MlpImage(
        bits=shape.bits,
        weights=np.full((neurons, shape.inputs), -limit),
        gain=np.full(neurons, formats.GAIN.min),
        shift=np.zeros(neurons, int),
        bias=np.full(neurons, formats.BIAS.max),
        output_weights=np.where(lowest, weight.min, weight.max)[:, None].repeat(neurons, axis=1),
        output_bias=np.where(lowest, bias.min, bias.max),
        score_shift=formats.SCORE_SHIFT.max,
        threshold=formats.MARGIN.max,
        distances=shape.distances,
    )


def extreme_inputs(shape):
    limit = formats.largest_value(shape.bits)
    alternating = np.where(np.arange(shape.width) % 2, limit, -limit)
    return np.vstack([np.outer([limit, -limit, 0], np.ones(shape.width, int)), alternating])


def tied_image(rng, shape):
    """Every class but the first has the same sum, and the first is that or one less."""
    image = random_image(rng, shape)
    bias = np.zeros(shape.classes, int)
    bias[0] = -int(shape.classes > 2)
    weights = np.tile(image.output_weights[0], (shape.classes, 1))
    return replace(image, output_weights=weights, output_bias=bias, threshold=1)


def table_model(rng, bits=5):
    """Five named columns, of which two are compressed, and sixteen mixtures."""
    front_end = FrontEnd(
        features="raw",
        sample_shape=(5,),
        offset=np.array([0, 0, *rng.normal(size=3)]),
        scale=np.array([1, 1, *rng.lognormal(size=3)]),
        centre=np.array([0, 0, 0, *rng.normal(size=2)]),
        squeeze=np.array([0, 0, 0, 4, 0.3]),
        mixtures=Mixtures(
            terms=rng.integers(-5, 6, (16, 4)),
            bias=rng.integers(-999, 999, 16),
            shift=np.arange(16),
        ),
    )
    columns = Columns(names=("*/ a", "??/", "é", "b\\", "c\n"), label="y", label_place=2)
    model = as_model(random_image(rng, Shape(bits, 21, 13, 6)))
    return replace(model, front_end=front_end, columns=columns)


def gappy_table(rng, rows=120):
    """Samples with missing values, categories and identifiers, and labels that depend on them."""
    import pandas as pd  # here, as every simulation imports this module

    n = np.arange(rows)
    size, is_red = rng.normal(size=rows) + 6 * (n % 2), n % 5 < 3
    table = {
        "size": np.where(n % 31 == 3, np.nan, size.round(3)),
        "colour": np.where(n % 29 == 4, None, np.where(is_red, "red", "é*/")),
        "doors": np.where(n % 3, "2", "3+"),
        "name": [f"pump{each}" for each in n],
    }
    return pd.DataFrame(table), np.where(is_red, "red", np.where(n % 2, "large", "small"))


def as_model(image):
    """A model whose front end passes integers through."""
    shape = image.shape
    front_end = FrontEnd(
        features="raw",
        sample_shape=(shape.width,),
        offset=np.zeros(shape.width),
        scale=np.ones(shape.width),
    )
    names = tuple(f"c{index}" for index in range(shape.classes))
    return Model(front_end=front_end, class_names=names, image=image)


def random_prototypes(rng, shape):
    """Radii and decays are such that some prototypes fire and some kernels underflow."""
    weights, probe = random_inputs(rng, shape, shape.neurons), random_inputs(rng, shape, 16)
    distances = city_block(probe, weights if shape.neurons else probe[::-1]).ravel()
    typical = int(np.clip(np.median(distances), 1, shape.radius_limit))
    least = int(rng.integers(1, max(1, distances.min()), endpoint=True))
    blank = learning.blank_image(replace(shape, neurons=0), min(least, typical), typical)
    blank = learning.with_reach(blank, 1.5 * typical)
    near = np.sort(distances)[: max(1, len(distances) // max(1, shape.neurons // 3))]
    return replace(
        blank,
        weights=weights,
        label=rng.integers(0, shape.classes, shape.neurons),
        radius=rng.choice(near, shape.neurons),
        count=rng.integers(0, 200, shape.neurons),
        decay=np.minimum(blank.new_decay * rng.uniform(0.5, 2, shape.neurons), 4095).astype(int),
    )


def wild_prototypes(rng, shape):
    """Every field from its whole range."""
    return replace(
        random_prototypes(rng, shape),
        new_decay=int(draw(rng, formats.DECAY, ())),
        decay_shift=int(draw(rng, formats.SHIFT, ())),
        radius=rng.integers(0, shape.radius_limit, shape.neurons, endpoint=True),
        count=draw(rng, formats.VECTOR_COUNT, shape.neurons),
        decay=draw(rng, formats.DECAY, shape.neurons),
    )


def tied_prototypes(rng, shape):
    """Copies of two prototypes under many classes, so that distances, votes and scores tie."""
    image = random_prototypes(rng, shape)
    source = rng.integers(0, min(2, shape.neurons), shape.neurons)
    copied = {name: getattr(image, name)[source] for name in ("weights", "decay")}
    return replace(image, **copied, count=np.ones(shape.neurons, int))


def extreme_prototypes(shape):
    """With `extreme_inputs`, it reaches the largest distance, count and score."""
    each = np.ones(shape.neurons, int)
    return replace(
        learning.blank_image(replace(shape, neurons=0), 1, shape.radius_limit),
        weights=np.full((shape.neurons, shape.inputs), -formats.largest_value(shape.bits)),
        label=each * (shape.classes - 1),
        radius=each * shape.radius_limit,
        count=each * formats.VECTOR_COUNT.max,
        decay=np.where(np.arange(shape.neurons) % 3 == 2, formats.DECAY.max, 0),
    )


def near_inputs(rng, image, count):
    """Random vectors, and among them some that equal a prototype or lie beside it."""
    x, limit = random_inputs(rng, image.shape, count), formats.largest_value(image.bits)
    if len(image.weights):
        near = rng.choice(image.weights, len(x[::3])) + (rng.random(x[::3].shape) < 0.1)
        x[::3] = np.clip(near, -limit, limit)
    return x


def random_labels(rng, classes, count):
    """Classes, with some counter-examples among them."""
    return np.where(rng.random(count) < 0.15, NONE, rng.integers(0, classes, count))


def evaluate(model, samples, labels):
    answers = model.classify(samples)
    return measure(answers.classes, answers.verdicts, true_classes(model, labels, len(samples)))
