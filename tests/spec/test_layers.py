"""The table of layers in an image, and what a model with layers needs of a core."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ni1000.spec import PRESETS, Config
from ni1000.spec.footprint import Footprint
from ni1000.spec.image import checksum
from ni1000.spec.kinds import Kind
from ni1000.spec.presets import default_preset, fit
from ni1000.spec.shape import Shape
from tests import nets

ROOMY = Config(lanes=32, units=4, layers=4, one_distance=True)  # chunks of 8, and slots of 2


def test_the_table_word_by_word(rng):
    encoded = nets.random_net(rng, nets.net_shape(nets.MIXED, Kind.RCE, distances=1)).encode()
    assert [f"{word:08x}" for word in np.frombuffer(encoded, "<u4")[:16]] == [
        *("000715c1", "00030005", "00090007", "00030002"),
        *("00030003", "00010001", "00020002", "00010005"),
        *("00010002", "00020001", "00010001", "000e0006"),
        *("00010001", "00010001", "00010001", "00000007"),
    ]


@pytest.mark.parametrize("kind", Kind)
def test_an_image_round_trips(rng, kind):
    for _ in range(10):
        shape = nets.random_shape(rng, replace(ROOMY, bits=8), kind)
        image = nets.random_net(rng, shape, "wild")
        decoded = type(image).decode(image.encode())
        assert decoded.shape == shape
        np.testing.assert_equal([*map(vars, decoded.layers)], [*map(vars, image.layers)])
        assert len(image.encode()) == 4 * kind.family.layout.length(shape)


# The cells count from the image's start: 4 of shape, 4 for the sample, and 8 for each layer.
@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        (1, 8, "the head takes 8 inputs, but gets 7"),
        (2, 1, "the number of neurons is 1, but must be 0"),
        (4, 0, "layer 1: the input's height is 0"),
        (5, 4000, "layer 1: the size of the input is 56000"),
        (7, 0, "table of layers is empty or cut short"),
        (7, 999, "table of layers is empty or cut short"),
        (8, 16, "layer 1: the kernel's height is 16, but must be .*15"),
        (11, 10, "layer 1: the stride's width is 10, but must be .*9"),
        (12, 8, "layer 1: the pool's height is 8, but must be .*7"),
        (14, 0, "layer 1: the number of neurons is 0"),
        (15, 1 | 8, "layer 1: mean_shift is 1"),
        (15, 1 | 128, "layer 1: a reserved bit"),
        (16, 4, "layer 2: the kernel's height is 4, but must be .*3"),
        (18, 0, "layer 2: the stride's height is 0"),
        (22, 7, "it has .* words, but"),
        (32, 16, "layer 1: weights holds 16"),
        (41, 1, "its padding or a reserved bit is wrong"),
    ],
)
def test_a_damaged_image_is_refused(rng, cell, value, message):
    image = nets.random_net(rng, nets.net_shape(nets.MIXED))
    cells = np.frombuffer(image.encode()[:-4], "<u2").copy()
    cells[cell] = value
    with pytest.raises(ValueError, match=message):
        type(image).decode(cells.tobytes() + checksum(cells.tobytes()))


def test_layers_must_feed_each_other():
    with pytest.raises(ValueError, match="layer 2 takes 6, but gets 3 x 4 x 5"):
        nets.net_shape(nets.MIXED[::2])


MLP, KNN = nets.net_shape(nets.MIXED), nets.net_shape(nets.MIXED, Kind.KNN, neurons=5)
WIDE = nets.net_shape(nets.chain((1, 6, 1), dict(neurons=3, kernel=(1, 1))))
GROWING = nets.net_shape(nets.chain((1, 4, 1), *[dict(neurons=n, kernel=(1, 1)) for n in (1, 7)]))


# MIXED's layers have 5, 6 and 7 neurons of 18, 10 and 6 inputs: 6, 4 and 2 rows of 32 weights.
@pytest.mark.parametrize(
    ("shape", "limit", "enough", "less", "message"),
    [
        (MLP, "bits", 5, 4, "the model needs 5 bits"),
        (MLP, "layers", 3, 2, "the model needs 3 layers"),
        (MLP, "layers", 3, 0, "built without them"),
        (replace(MLP, distances=1), "one_distance", True, False, "lacks one_distance"),
        (MLP, "inputs", 18, 17, r"layer 1 \(conv5:3x3:same,pool2\) needs 18 inputs"),
        (WIDE, "inputs", 18, 17, "the head needs 18 inputs"),
        (GROWING, "activations", 32, 16, "layer 2 .* needs 32 activations"),
        (MLP, "pooled_neurons", 6, 5, "layer 2 .* needs 6 pooled neurons"),
        (MLP, "neurons", 20, 19, "layer 3 .* needs 20 neurons, with the layers before it"),
        (KNN, "neurons", 25, 24, "the head needs 25 neurons, with the layers"),
        (replace(KNN, neurons=0), "neurons", 21, 20, "the head needs 21 neurons"),
        (WIDE, "neurons", 24, 23, "the head needs 24 neurons, for its inputs"),
        (MLP, "weights", 384, 352, "layer 3 .* needs 384 weights"),
        (KNN, "weights", 448, 416, "the head needs 448 weights"),
        (MLP, "classes", 3, 2, "the head needs 3 classes"),
        (replace(KNN, neighbours=3), "neighbours", 3, 2, "the head needs 3 neighbours"),
        (WIDE, "output_weights", 120, 110, "the head needs 120 output weights"),
    ],
)
def test_each_limit_at_its_edge(shape, limit, enough, less, message):
    assert replace(ROOMY, **{limit: enough}).misfit(shape) is None
    assert re.search(message, replace(ROOMY, **{limit: less}).misfit(shape))


@pytest.mark.parametrize(("changes", "room"), [({"weights": 480}, 12), ({"neurons": 27}, 7)])
def test_the_room_for_prototypes_is_what_the_layers_leave(changes, room):
    config = replace(ROOMY, **changes)
    assert config.capacity_for(KNN) == Footprint(config, KNN).room == room
    assert config.misfit(replace(KNN, neurons=room)) is None
    assert config.misfit(replace(KNN, neurons=room + 1))
    assert PRESETS["small"].capacity_for(KNN) == 0


@pytest.mark.parametrize("kind", Kind)
def test_fit_holds_any_net(rng, kind):
    for shape in (nets.random_shape(rng, ROOMY, kind) for _ in range(40)):
        assert fit(shape).misfit(shape) is None


def test_the_default_preset():
    plain = Shape(5, 9, 4, 3)
    shapes = None, plain, replace(plain, distances=1), nets.net_shape(nets.DIGITS)
    assert [*map(default_preset, shapes)] == ["small", "small", "deep", "deep"]
    assert PRESETS["deep"].misfit(shapes[-1]) is None
