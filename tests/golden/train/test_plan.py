"""From --layers and the samples' shape to the layers."""

import numpy as np
import pytest

from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.deep.plan import plan
from ni1000.golden.train.heads import trainer_of
from ni1000.golden.train.intake import check_examples
from ni1000.golden.train.training import check_options
from ni1000.spec import PRESETS
from ni1000.spec.errors import InputError
from ni1000.spec.kinds import Kind
from ni1000.spec.volume import Volume
from tests import nets

DIGITS = "conv16:5x5,pool2,conv32:5x5,pool2,dense64"


def examples_of(shape, classes=2):
    x = np.random.default_rng(0).integers(256, size=(classes, *shape), dtype=np.uint8)
    return check_examples(x, np.arange(classes), "raw", has_layers=True)


def text(layers):
    return ",".join(map(str, layers))


@pytest.mark.parametrize("spec", [DIGITS, " Conv 16 : 5 X 5, POOL 2,conv32:5/1,pool2x2 ,dense64\n"])
def test_a_spec_gives_its_layers(spec):
    assert parse(spec, Volume(28, 28, 1)) == nets.DIGITS


@pytest.mark.parametrize(
    ("shape", "spec", "source"),
    [
        ((128, 3), "conv32:8/2,pool2,conv64:4,mean", (1, 128, 3)),
        ((64, 24), "conv8:5:same:sigmoid,pool2,mean,dense5:sigmoid", (1, 64, 24)),
        ((64, 24), "conv8:5x3/2x1,pool2x1", (64, 24, 1)),
        ((100,), "conv8:5", (1, 100, 1)),
        ((100,), "dense8", (1, 1, 100)),
        ((5,), "dense8", (1, 1, 64)),
        ((3, 20, 16), "conv8:3x3/2", (20, 16, 3)),
        ((100, 100), "conv64:3x3,pool8", (100, 100, 1)),  # too large, but for its pool
    ],
)
def test_a_spec_is_printed_as_it_was_given(shape, spec, source):
    layers = plan(examples_of(shape), spec, Kind.CITYBLOCK)[1]
    assert (text(layers), layers[0].source) == (spec, Volume(*source))


@pytest.mark.parametrize("shape", [(28, 28), (112, 92), (40, 12, 3)])
def test_a_kernel_of_one_number_is_square_on_an_image(shape):
    assert text(plan(examples_of(shape), "conv4:5,pool2", Kind.KNN)[1]) == "conv4:5x5,pool2"


def test_any_layer_parses_back(rng):
    for _ in range(300):
        source = Volume(*(int(size) for size in rng.choice([1, 2, 5, 9], 3)))
        layer = nets.random_layer_shape(rng, source, 9)
        (found,) = parse(str(layer), source)
        assert (str(found), found.grid, found.output) == (str(layer), layer.grid, layer.output)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "item 1, '': it is empty"),
        ("dense8,,dense8", "item 2, '': it is empty"),
        ("pool2", "item 1, 'pool2': pool must follow a convolution, but it comes first"),
        ("mean", "item 1, 'mean': mean must follow"),
        ("conv4:3,pool2,pool2", "item 3, 'pool2': .* follows pool"),
        ("conv4:3,mean,pool2", "item 3, 'pool2': .* follows mean"),
        ("conv4:3,mean,mean", "item 3, 'mean': .* follows mean"),
        ("dense4,pool2", "item 2, 'pool2': the pool, 2, is larger than its input, 1"),
        ("conv4:3,conv4:27", "item 2, .*the kernel, 27 x 27, is larger than its input, 26 x 26"),
        ("conv4:3/29", "item 1, .*the stride, 29 x 29, is larger"),
        ("conv4:99:same", "item 1, .*the kernel's height is 99"),
        ("conv4:0x3", "item 1, .*the kernel is 0 x 3, but must be at least 1"),
        ("conv4:3/0", "item 1, .*the stride is 0 x 0"),
        ("conv4:3,pool0", "item 2, .*the pool is 0 x 0"),
        ("dense0", "item 1, 'dense0': the number of neurons is 0"),
        ("dense99999999999", "item 1, .*the number of neurons is 99999999999"),
        ("dense" + "9" * 5000, "item 1, .*write it like dense64"),
        pytest.param("dense8:" + "a" * 5000, "item 1, .*not in :a{20}$", id="a long ending"),
        ("dense9000,dense9000", "item 2, .*the number of weights"),
        ("conv9000:1,mean", "item 1, .*the number of products"),
        ("conv64:1", "item 1, .*the size of the output is 50176"),
        ("conv32:1", "item 1, .*the size of the last output is 25088"),
        ("conv32:1,dense4", "item 2, .*the number of inputs of each neuron"),
        ("conv16:1,conv1:27:same", "item 2, .*the kernel's size times its positions"),
        (",".join(["dense4"] * 31), "item 31, .*the number of layers"),
        ("dense8,relu", "item 2, 'relu': an item must be conv, dense, pool or mean"),
        ("auto,dense8", "item 1, 'auto': .*auto must stand alone"),
        ("conv16", "item 1, 'conv16': write it like conv16:5x5"),
        ("dense6 4", "item 1, 'dense6 4': write it like"),
        ("dense-4", "item 1, 'dense-4': write it like"),
        ("conv4:3:tanh", "item 1, .*can end in :same or :sigmoid, but not in :tanh"),
        ("dense4:same", "item 1, .*can end in :sigmoid, but not in :same"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_spec_names_its_item(spec, message):
    with pytest.raises(InputError, match=f"^layers: {message}"):
        parse(spec, Volume(28, 28, 1))


SHAPES = [(1,), (30,), (2048,), (3001,), (20000,), (1024, 1), (6, 2), (128, 3), (3, 128), (64, 24)]
SHAPES += [(9000, 6), (2, 2), (8, 8), (16, 16), (28, 28), (36, 36), (64, 64), (32, 32, 3)]
SHAPES += [(45, 45, 3), (112, 92), (120, 160, 3), (2, 9000), (8, 8, 96), (12, 12, 200)]


@pytest.mark.parametrize("kind", [Kind.CITYBLOCK, Kind.KNN])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_auto_fits_deep(shape, kind):
    examples, layers = plan(examples_of(shape, 64 if len(shape) > 1 else 8), "auto", kind)
    options = check_options(examples, kind.name, 5, 0, "auto", layers)
    assert PRESETS["deep"].misfit(trainer_of(kind).shape(examples, options)) is None
    assert layers[0].source.size in (examples.width, 64)
    assert parse(text(layers), layers[0].source) == layers


def test_auto_tells_a_signal_from_a_table(rng):
    waves = np.sin(np.arange(100) / 3 + rng.uniform(0, 7, (50, 1)))
    for x, word in ((waves, "conv"), (rng.normal(size=(50, 100)) + waves[:, :1], "dense")):
        examples = check_examples(x, np.arange(50) % 2, "raw", has_layers=True)
        assert text(plan(examples, "auto", Kind.CITYBLOCK)[1]).startswith(word)
    assert text(plan(examples_of((28, 28)), "Auto ", Kind.CITYBLOCK)[1]) == DIGITS


@pytest.mark.parametrize("name", ["padded", "wandering", "noise"])
def test_auto_judges_a_long_row(rng, name, caplog):
    waves = np.sin(np.arange(3000) / 3 + rng.uniform(0, 7, (50, 1)))
    x = {
        "padded": waves * (np.arange(3000) < rng.integers(500, 2500, (50, 1))),
        "wandering": rng.normal(size=waves.shape).cumsum(axis=1),
        "noise": rng.normal(size=waves.shape),
    }[name]
    with caplog.at_level("INFO", "ni1000"):
        layers = plan(
            check_examples(x, np.arange(50) % 2, "raw", has_layers=True), "auto", Kind.KNN
        )[1]
    assert layers[-1].mean == (name != "noise") != ("taken as a table's" in caplog.text)


@pytest.mark.parametrize("shape", [(3, 128), (9, 128), (8, 2000)])
def test_a_signal_may_have_its_channels_first(shape):
    (first, *rest), (own, *others) = (
        plan(examples_of(s), "auto", Kind.KNN)[1] for s in (shape, shape[::-1])
    )
    assert (first.source.height, first.inputs, first.output) == (shape[0], own.inputs, own.output)
    assert rest == others
    with pytest.raises(InputError, match=f"taken as {shape[0]} steps .* so put time first"):
        plan(examples_of(shape), "conv4:12", Kind.KNN)


@pytest.mark.parametrize("shape", [(1, 100, 100, 3), (100, 100, 1, 1), (1, 1, 20000, 2)], ids=str)
def test_auto_refuses_to_resize_a_sample_of_four_axes(shape):
    with pytest.raises(InputError, match=r"must be resized .* has 4 axes: remove .* length 1"):
        plan(examples_of(shape), "auto", Kind.CITYBLOCK)


@pytest.mark.parametrize(("shape", "width"), [((1, 20, 20, 3), 1200), ((1, 1, 1, 20000), 5000)])
def test_auto_takes_four_axes_that_need_no_resize_or_are_one_row(shape, width):
    examples, layers = plan(examples_of(shape), "auto", Kind.CITYBLOCK)
    assert examples.width == layers[0].source.size == width
