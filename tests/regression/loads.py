"""What the protocol makes of the words of a load, however wrong they are.

The layouts are written out again here, from docs/protocol.md. The core's loader follows the
families' declarations, so a reference that followed them too would share their mistakes.
"""

import zlib
from functools import partial

import numpy as np

from ni1000.spec import formats
from ni1000.spec.families.mlp import MlpImage
from ni1000.spec.families.prototypes import PrototypeImage
from ni1000.spec.formats import Format
from ni1000.spec.image_layout import SHAPE_WORDS
from ni1000.spec.layer_image import LayerImage
from ni1000.spec.packets import Status
from ni1000.spec.words import Word, to_bytes, words_for
from tests.regression import front_ends

MLP_SETTINGS = Word(score_shift=Format(4))
MLP_NEURON = Word(gain=Format(12, signed=True), shift=Format(5), bias=Format(15, signed=True))
MLP_CLASS = Word(output_bias=Format(24, signed=True))
PROTOTYPE_SETTINGS = Word(new_decay=Format(12), decay_shift=Format(5))
PROTOTYPE_FIRST = Word(radius=Format(22), label=Format(10))
PROTOTYPE_SECOND = Word(count=Format(16), decay=Format(12))
HEAD_WORDS = 5  # of prototypes: the shape, the settings and the limits of a radius


class HeldPrototypes(PrototypeImage):
    """A core takes any radius that it can store, even one past the model's largest distance."""

    def __post_init__(self):
        pass


def values_of(words):
    """The signed bytes of each row of words."""
    return np.ascontiguousarray(words, "<u4").view(np.int8).astype(np.int64)


def illegal_words(words, values, largest):
    """For rows of words that each hold a vector: which have a value or padding out of range."""
    found = values_of(words)
    wrong = np.abs(found) > np.where(np.arange(found.shape[1]) < values, largest, 0)
    return wrong.reshape(*np.shape(words), 4).any(axis=2)


def judge(config, shape, words):
    """The status of a load that has come this far, and its image if that is whole and sound."""
    read = _prototypes if shape.kind.family.learns else _mlp
    length = _prototype_words(shape) if shape.kind.family.learns else _mlp_words(shape)
    table = 2 + 4 * len(shape.layers) if shape.layers else 0
    added = table + sum(each.neurons * (words_for(each.inputs) + 1) for each in shape.layers)
    section, is_illegal = front_ends.read(config, words, SHAPE_WORDS + table)
    if is_illegal:
        return Status.ILLEGAL_VALUE, None
    table, added = table + section, added + section
    length += added
    padded = np.zeros(length, np.int64)
    padded[: len(words)] = words[:length]
    illegal = np.zeros(length, bool)
    layers = _layers(shape, padded[SHAPE_WORDS + table :], illegal[SHAPE_WORDS + table :])
    make = read(config, shape, padded[added:], illegal[added:])  # it skips two words, of any shape
    if illegal[: len(words)].any():
        return Status.ILLEGAL_VALUE, None
    if len(words) != length:
        return (Status.BAD_LENGTH if len(words) > length else Status.OK), None
    if zlib.crc32(to_bytes(words[:-1])) != words[-1]:
        return Status.BAD_CRC, None
    front_end = (
        front_ends.Held(words[SHAPE_WORDS + table - section :][:section]) if section else None
    )
    return Status.OK, make(layers=layers, distances=shape.distances, front_end=front_end)


def _layers(shape, words, illegal):
    layers, largest = [], formats.largest_value(shape.bits)
    for each in shape.layers:
        length = each.neurons * (words_for(each.inputs) + 1)
        rows, bad = (a[:length].reshape(each.neurons, -1) for a in (words, illegal))
        words, illegal = words[length:], illegal[length:]
        bad[:, :-1] = illegal_words(rows[:, :-1], each.inputs, largest)
        record = {name: MLP_NEURON.unpack(rows[:, -1])[name] for name in MLP_NEURON.fields}
        layers.append(
            LayerImage(shape=each, weights=values_of(rows[:, :-1])[:, : each.inputs], **record)
        )
    return tuple(layers)


def _features(shape):
    """The inputs of an output layer."""
    return shape.inputs if shape.layers else shape.neurons


def _mlp_words(shape):
    rows = ((shape.neurons, shape.inputs), (shape.classes, _features(shape)))
    return SHAPE_WORDS + 3 + sum(count * (words_for(values) + 1) for count, values in rows)


def _mlp(config, shape, words, illegal):
    middle = 4 + shape.neurons * (words_for(shape.inputs) + 1)
    neurons, bad_neurons = (
        a[4:middle].reshape(-1, words_for(shape.inputs) + 1) for a in (words, illegal)
    )
    classes, bad_classes = (a[middle:-1].reshape(shape.classes, -1) for a in (words, illegal))
    settings = MLP_SETTINGS.unpack(words[2])
    neuron = MLP_NEURON.unpack(neurons[:, -1])
    last = MLP_CLASS.unpack(classes[:, -1])
    largest = formats.largest_value(shape.bits)
    illegal[2] = settings["reserved"] != 0
    bad_neurons[:, :-1] = illegal_words(neurons[:, :-1], shape.inputs, largest)
    bad_classes[:, :-1] = illegal_words(classes[:, :-1], _features(shape), 128)
    bad_classes[:, -1] = last["reserved"] != 0
    return partial(
        MlpImage,
        bits=shape.bits,
        weights=values_of(neurons[:, :-1])[:, : shape.inputs],
        **{name: neuron[name] for name in MLP_NEURON.fields},
        output_weights=values_of(classes[:, :-1])[:, : _features(shape)],
        output_bias=last["output_bias"],
        score_shift=int(settings["score_shift"]),
        threshold=int(words[3]),
    )


def _prototype_words(shape):
    return HEAD_WORDS + shape.neurons * (words_for(shape.inputs) + 2) + 1


def storable_radius(config):
    return (1 << (2 * config.max_norm + 1).bit_length()) - 1


def _prototypes(config, shape, words, illegal):
    each = words_for(shape.inputs) + 2
    records, bad = (a[HEAD_WORDS:-1].reshape(-1, each) for a in (words, illegal))
    settings = PROTOTYPE_SETTINGS.unpack(words[2])
    first = PROTOTYPE_FIRST.unpack(records[:, -2])
    second = PROTOTYPE_SECOND.unpack(records[:, -1])
    least, most, limit = int(words[3]), int(words[4]), storable_radius(config)
    illegal[2:5] = settings["reserved"] != 0, not 1 <= least <= limit, not least <= most <= limit
    bad[:, :-2] = illegal_words(records[:, :-2], shape.inputs, formats.largest_value(shape.bits))
    bad[:, -2] = (first["radius"] > limit) | (first["label"] >= shape.classes)
    bad[:, -1] = second["reserved"] != 0
    return partial(
        HeldPrototypes,
        kind=shape.kind,
        bits=shape.bits,
        classes=shape.classes,
        neighbours=shape.neighbours,
        min_radius=least,
        max_radius=most,
        new_decay=int(settings["new_decay"]),
        decay_shift=int(settings["decay_shift"]),
        weights=values_of(records[:, :-2])[:, : shape.inputs],
        label=first["label"],
        radius=first["radius"],
        count=second["count"],
        decay=second["decay"],
    )
