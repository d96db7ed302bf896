"""Random models and sound requests, with the corners of every range made likely."""

from dataclasses import replace

import numpy as np

from ni1000.firmware import codec
from ni1000.golden.heads import mlp
from ni1000.golden.layers.distance import city_block
from ni1000.spec import formats
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import LearnOption, Opcode, Section
from ni1000.spec.shape import Shape
from ni1000.spec.words import ceil_div, words_for
from tests import models, nets, sensors

REQUEST_WORDS = 400  # about the most in a request or its answer, unless one vector needs more
LESSONS = [LearnOption(0)] * 3 + [LearnOption.COUNT, LearnOption.COUNT | LearnOption.RESTART]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def between(rng, low, high):
    """Often an end of the range, and otherwise any order of magnitude alike."""
    if rng.random() < 0.3:
        return pick(rng, [low, high, high])
    return low + int((high - low + 2) ** rng.random()) - 1


def scaled(rng, form, size=()):
    """Numbers of every length that a format holds."""
    return models.draw(rng, form, size) >> rng.integers(0, form.bits, size)


def random_shape(rng, config):
    if config.layers and rng.random() < 0.1 and not config.misfit(wide := wide_shape(rng, config)):
        return wide
    if config.layers and rng.random() < 0.6:
        kind, longest = pick(rng, config.kinds), pick(rng, [0, 0, min(config.activations, 512)])
        shape = nets.random_shape(rng, config, kind, 7, 200 + longest, longest)
        is_full = shape.has_neurons and rng.random() < 0.2
        return replace(shape, neurons=config.capacity_for(shape)) if is_full else shape
    return plain_shape(rng, config)


def wide_shape(rng, config):
    """One layer, of any number of neurons that the core has. The rest may not fit."""
    neurons = int(rng.integers(min(config.neurons, 256))) + 1
    layers = nets.chain((1, pick(rng, [1, 1, 2]), 3), dict(neurons=neurons, kernel=(1, 1)))
    kind, distances = pick(rng, [config.kinds[0], *config.kinds]), 1 + config.two_distances
    return nets.net_shape(layers, kind, bits=config.bits, classes=2, neurons=1, distances=distances)


def plain_shape(rng, config, kind=None):
    """A model with no layers."""
    kind = pick(rng, config.kinds) if kind is None else kind
    is_mlp = kind is Kind.CITYBLOCK
    inputs = between(rng, 1, min(config.inputs, config.weight_rows * config.unit_lanes))
    most_neurons, most_classes = config.most_neurons(inputs), config.classes
    classes = between(rng, 1 + is_mlp, most_classes)
    if is_mlp:
        classes = min(classes, config.output_rows * config.classes_per_cycle)
        slots = config.output_rows // ceil_div(classes, config.classes_per_cycle)
        most_neurons = min(most_neurons, slots * config.hidden_per_cycle)
    neurons = between(rng, int(is_mlp), most_neurons)
    neighbours = between(rng, *kind.neighbour_limits(config.neighbours))
    bits = pick(rng, [config.bits, int(rng.integers(formats.MIN_BITS, config.bits + 1))])
    distances = pick(rng, [1, 2]) if is_mlp and config.one_distance else 2
    distances = 1 if is_mlp and not config.two_distances else distances
    return Shape(bits, inputs, neurons, classes, kind, neighbours, distances=distances)


def random_vectors(rng, shape, count):
    """Uniform, or at the limits, or mostly zero, so that the norms take every size."""
    x = models.random_inputs(rng, shape, count)
    at_limits = np.sign(x) * formats.largest_value(shape.bits)
    one_sided = np.abs(at_limits) * rng.choice([-1, 1], (count, 1))
    sparse = x * (rng.random(x.shape) < rng.random((count, 1)))
    style = rng.choice(4, (count, 1), p=[0.5, 0.15, 0.15, 0.2])
    return np.choose(style, [x, at_limits, one_sided, sparse]).astype(np.int8)


def vectors_for(rng, image, count):
    """Some of them beside a neuron's weights or their opposite, and some the same."""
    x, limit = random_vectors(rng, image.shape, count), formats.largest_value(image.bits)
    if image.layers:
        return x
    if len(image.weights):
        near = rng.choice(image.weights, count) * rng.choice([1, 1, -1], (count, 1))
        near = near + rng.integers(-1, 2, x.shape) * (rng.random(x.shape) < rng.random() ** 2)
        x = np.where(rng.random((count, 1)) < 0.4, np.clip(near, -limit, limit), x)
    if len(image.weights) and image.shape.kind.family.learns:
        for row in np.flatnonzero(rng.random(count) < 0.3):
            n = rng.integers(len(image.weights))
            edge = pick(rng, [image.radius[n], image.min_radius, image.max_radius])
            x[row] = at_distance(rng, image.weights[n], edge + pick(rng, [-1, 0, 1]), limit)
    return x.astype(np.int8)


def at_distance(rng, weights, distance, limit):
    """A vector that far from the weights, or as far as any can be."""
    order, x = rng.permutation(len(weights)), weights.astype(int)
    room = limit + np.abs(x[order])
    x[order] -= np.where(x[order] < 0, -1, 1) * np.clip(distance - room.cumsum() + room, 0, room)
    return x


def varied_mlp(rng, shape):
    """Each unit has a shift of its own, from any, and a gain that keeps it on the slope."""
    image = replace(
        models.random_image(rng, shape), weights=random_vectors(rng, shape, shape.neurons)
    )
    shift = np.clip(image.shift + rng.integers(-9, 7, shape.neurons), 0, formats.SHIFT.max)
    gain = image.gain >> np.clip(image.shift - shift, 0, 7)
    image = replace(image, shift=shift, gain=gain, bias=scaled(rng, formats.BIAS, shape.neurons))
    sums = mlp.stages(image, vectors_for(rng, image, 4))["sums"]
    score_shift = int(rng.integers(0, formats.SCORE_SHIFT.max + 1))
    bias = rng.integers(-300, 300, shape.classes) << score_shift
    bias = np.clip(
        bias + image.output_bias - sums[0], formats.OUTPUT_BIAS.min, formats.OUTPUT_BIAS.max
    )
    threshold = int(scaled(rng, formats.MARGIN))
    return replace(image, output_bias=bias, score_shift=score_shift, threshold=threshold)


def varied_prototypes(rng, shape):
    """Radii, counts and decays of every size, and few classes, which may differ in one bit."""
    image, size = models.random_prototypes(rng, shape), shape.neurons
    least, label = between(rng, 1, shape.radius_limit), rng.integers(shape.classes)
    labels = [label, label ^ 1 << rng.integers(shape.classes.bit_length())]
    labels += pick(rng, [[], [rng.integers(shape.classes)]])
    weights = random_vectors(rng, shape, size)
    distances = city_block(random_vectors(rng, shape, 1), weights)[0]
    nearly_full = formats.VECTOR_COUNT.max & ~(1 << rng.integers(0, 20, size))
    return replace(
        image,
        weights=weights,
        label=np.minimum(rng.choice(labels, size), shape.classes - 1),
        min_radius=least,
        max_radius=between(rng, least, shape.radius_limit),
        radius=np.minimum(distances >> rng.integers(0, 3, size), shape.radius_limit),
        count=pick(rng, [scaled(rng, formats.VECTOR_COUNT, size), nearly_full]),
        decay=scaled(rng, formats.DECAY, size),
        new_decay=int(models.draw(rng, formats.DECAY, ())),
        decay_shift=int(rng.integers(0, 20)),
    )


def random_image(rng, shape):
    if shape.layers:
        return nets.random_net(rng, shape, pick(rng, ["random"] * 6 + ["wild", "extreme"]))
    if shape.kind is Kind.CITYBLOCK:
        makers = [models.random_image, varied_mlp] * 3 + [models.wild_image, models.tied_image]
        extreme = models.extreme_image
    else:
        makers = [models.random_prototypes, varied_prototypes] * 3 + [models.wild_prototypes]
        makers += [models.tied_prototypes] * (shape.neurons > 0)
        extreme = models.extreme_prototypes
    return extreme(shape) if rng.random() < 0.06 else pick(rng, makers)(rng, shape)


def small_image(rng, config, words=150):
    """The smallest of a few, or the first that takes no more than so many words."""
    images = []
    while len(images) < 8 and not (images and len(images[-1].encode()) <= 4 * words):
        images.append(random_image(rng, random_shape(rng, config)))
    return min(images, key=lambda image: len(image.encode()))


def layer_work(shape):
    """About the cycles that a small core spends on a sample's layers."""
    return sum(
        70 + each.grid.positions * (4 + each.inputs // 4 + each.neurons) for each in shape.layers
    )


def classify_request(rng, image, words=REQUEST_WORDS):
    shape = image.shape
    sections = Section(pick(rng, [0, 1, 2, 3]) | pick(rng, [0, 128])) & shape.kind.answer.sections
    each = max(
        words_for(shape.width),
        layer_work(shape) // 4,
        shape.kind.answer.length(shape, sections),
        shape.neurons // 4,
    )
    count = between(rng, 1, max(2, words // each)) * (rng.random() > 0.03)
    return codec.classify_request(vectors_for(rng, image, count), sections)


def raw_request(rng, image, words=REQUEST_WORDS):
    """About enough readings for a few windows. It may go on with the recording before."""
    shape = image.shape
    if not (shape.front_end and image.front_end.is_sound):
        return codec.raw_request(np.zeros((1, 1), np.int16), Section(0))
    sections = (
        Section(pick(rng, [0, 1, 2, 3]) | pick(rng, [0, 0, 128])) & shape.kind.answer.sections
    )
    each = max(layer_work(shape) // 4, shape.kind.answer.length(shape, sections), shape.width)
    count = between(rng, 0, shape.readings(min(max(1, words // each), 6)))
    readings = sensors.wild_readings(rng, count + 1, shape.front_end.channels)[1:]
    return codec.raw_request(readings, sections, continues=rng.random() < 0.7)


def raw_model(rng, config, words=None):
    """A model whose front end fits the core. Half have a head that hides no wrong input."""
    while True:
        if words:
            image = small_image(rng, config, words)
        elif rng.random() < 0.5:
            image = random_image(rng, random_shape(rng, config))
        else:
            image = clear_head(rng, config, int(rng.integers(1, min(config.inputs, 64) + 1)))
        if image:
            front_end = sensors.random_front_end(rng, image.shape.width, image.bits)
            if (model := sensors.with_front_end(image, front_end)).image_for(config).front_end:
                return model


def clear_head(rng, config, inputs):
    """An image whose answer changes with any one input, if it fits: best of all, a distance."""
    shape = plain_shape(rng, config, config.kinds[-1] if rng.random() < 0.7 else None)
    shape = replace(shape, inputs=inputs, neurons=min(max(shape.neurons, 1), 3))
    make = models.random_prototypes if shape.kind.family.learns else models.random_image
    return None if config.misfit(shape) else make(rng, shape)


def learn_request(rng, config, image, words=REQUEST_WORDS):
    count = between(
        rng, 1, max(2, words // (20 + words_for(image.shape.width) + layer_work(image.shape) // 8))
    )
    x = vectors_for(rng, image, count * (rng.random() > 0.03))
    labels = models.random_labels(rng, pick(rng, [image.classes, config.classes]), len(x))
    if len(image.label) and not image.layers:
        nearest = image.label[city_block(x, image.weights).argmin(axis=1)]
        labels = np.where(rng.random(len(x)) < 0.4, nearest, labels)
    return codec.learn_request(x, labels, pick(rng, LESSONS))


def save_request(rng, image, words=REQUEST_WORDS):
    length = image.shape.kind.family.layout.length(image.shape)
    skip = pick(rng, [0, between(rng, 0, length + 1), 1 << int(rng.integers(24))])
    most = between(rng, 0, words)
    if length - skip <= words and rng.random() < 0.5:
        most = 1 << int(rng.integers(24))
    return codec.save_request(skip, most)


def sound_request(rng, config, image, opcode, words=REQUEST_WORDS):
    """A request that a core with this image takes, if it takes the opcode at all."""
    if opcode is Opcode.LOAD and config.coefficients and rng.random() < 0.4:
        return codec.request(opcode, raw_model(rng, config, words).image_for(config).encode())
    if opcode is Opcode.CLASSIFY_RAW:
        return raw_request(rng, image, words)
    if opcode is Opcode.LOAD:
        return codec.request(opcode, small_image(rng, config, words).encode())
    if opcode is Opcode.CLASSIFY:
        return classify_request(rng, image, words)
    if not (shape := image.shape).kind.family.learns:
        image = models.random_prototypes(
            rng, Shape(shape.bits, shape.width, shape.neurons, shape.classes, Kind.RCE, 1)
        )
    if opcode is Opcode.LEARN:
        return learn_request(rng, config, image, words)
    return save_request(rng, image, words)
