"""The layers against plain loops over Python's integers, and against floating point."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from ni1000.golden import kinds, load_model, save_model
from ni1000.golden.layers import floats, stack
from ni1000.golden.layers.dense import to_lanes
from ni1000.spec.kinds import Kind
from tests import models, nets

NETS = {
    "mixed": nets.MIXED,
    "even kernel, padded": nets.chain((4, 5, 2), dict(neurons=2, kernel=(2, 4), same=True)),
    "kernel past the input": nets.chain((2, 1, 1), dict(neurons=2, kernel=(5, 3), same=True)),
    "padded stride": nets.chain(
        (5, 6, 1), dict(neurons=2, kernel=(3, 3), stride=(2, 4), same=True)
    ),
    "stride past the kernel": nets.chain((1, 11, 3), dict(neurons=3, kernel=(1, 2), stride=(1, 4))),
    "pools with a remainder": nets.chain(
        (8, 7, 1), dict(neurons=2, kernel=(1, 1), pool=(3, 2)), dict(neurons=3, sigmoid=True)
    ),
    "a mean that saturates": nets.chain(
        (1, 9, 2), dict(neurons=4, kernel=(1, 2), pool=(1, 2), mean=True), dict(neurons=2)
    ),
}


def clip(value, low, high):
    return max(low, min(value, high))


def plain_neuron(layer, neuron, patch, distances):
    w = layer.weights[neuron].tolist()
    minus = sum(abs(a - b) for a, b in zip(w, patch, strict=True))
    plus = sum(abs(a + b * (distances == 2)) for a, b in zip(w, patch, strict=True))
    squares = plus**2 - minus**2 + (distances == 1) * sum(map(abs, patch)) ** 2
    gain, shift, bias = (int(each[neuron]) for each in (layer.gain, layer.shift, layer.bias))
    z = clip(bias + gain * clip(squares * 64 // 2**shift, -32768, 32767) // 4096, -512, 511)
    if layer.shape.sigmoid:
        return minus, plus, min(round(256 / (1 + math.exp(-z / 64))), 255)
    return minus, plus, max(z // 4 + 128, 88)


def plain_layer(layer, x, distances):
    """Each neuron's stages at each position that fills a pool, and the layer's output."""
    shape, source = layer.shape, layer.shape.source
    places, spots = [], dict(zip(np.ndindex(*vars(source).values()), x, strict=True))
    sizes = source.height, source.width
    for size, kernel, stride, pool in zip(
        sizes, shape.kernel, shape.stride, shape.pool, strict=True
    ):
        starts = range(0, size if shape.same else size - kernel + 1, stride)
        starts = [start - (kernel - 1) // 2 * shape.same for start in starts]
        places.append(starts[: len(starts) // pool * pool])
    found, pools = [], {}
    for (row, top), (column, left) in product(*map(enumerate, places)):
        offsets = np.ndindex(*shape.kernel, source.channels)
        patch = [spots.get((top + down, left + across, c), 0) for down, across, c in offsets]
        for neuron in range(shape.neurons):
            found.append(plain_neuron(layer, neuron, patch, distances))
            key = row // shape.pool[0], column // shape.pool[1], neuron
            pools[key] = max(pools.get(key, 0), found[-1][2])
    output = [pools[key] for key in sorted(pools)]
    if shape.mean:
        sums = (sum(v - 128 for v in output[n :: shape.neurons]) for n in range(shape.neurons))
        output = [clip(total // 2**shape.mean_shift, -128, 127) + 128 for total in sums]
    return found, output


@pytest.mark.parametrize("style", nets.STYLES)
@pytest.mark.parametrize(("bits", "distances"), [(3, 2), (5, 1), (8, 2), (8, 1)])
@pytest.mark.parametrize("name", NETS)
def test_the_layers_equal_plain_loops(rng, name, bits, distances, style):
    shape = nets.net_shape(NETS[name], bits=bits, distances=distances)
    image, limit = nets.random_net(rng, shape, style), 2 ** (bits - 1) - 1
    x = np.vstack([models.random_inputs(rng, shape, 2), models.extreme_inputs(shape)[:2]])
    found, outputs = stack.stages(image, x)
    for sample, values in enumerate(x.tolist()):
        for number, layer in enumerate(image.layers, start=1):
            expected, output = plain_layer(layer, values, distances)
            own = [found[f"layer{number}_{each}"][sample] for each in ("minus", "plus", "hidden")]
            assert list(zip(*(each.ravel().tolist() for each in own), strict=True)) == expected
            values = [max((value - 128) // 2 ** (8 - bits), -limit) for value in output]
        assert outputs[sample].tolist() == output
        assert to_lanes(outputs, bits)[sample].tolist() == values


@pytest.mark.parametrize("kind", Kind)
def test_blocks_change_no_answer(rng, monkeypatch, kind):
    shape = nets.net_shape(nets.MIXED, kind)
    image, x = nets.random_net(rng, shape), models.random_inputs(rng, shape, 7)
    whole = kinds.stages(image, x)
    monkeypatch.setattr(stack, "BLOCK_ACTIVATIONS", 3 * nets.MIXED[0].grid.size)
    for name, values in kinds.answer_stages(image, x).items():
        np.testing.assert_array_equal(values, whole[name])
    assert kinds.answer_stages(image, x[:0])["class"].shape == (0,)


def test_learning_stores_the_last_layers_output(rng):
    shape = nets.net_shape(nets.MIXED, Kind.KNN, neurons=0)
    image = replace(nets.random_net(rng, shape), max_radius=1)
    x = models.random_inputs(rng, shape, 3)
    model, _ = models.as_model(image).learn(x, ["new", "c0", "c1"])
    np.testing.assert_array_equal(model.image.weights, to_lanes(stack.stages(image, x)[1], 5))
    answers = model.classify(x)
    assert answers.labels.tolist() == ["new", "c0", "c1"] and not answers.distances.any()


@pytest.mark.parametrize("distances", [1, 2])
@pytest.mark.parametrize("name", NETS)
def test_each_layer_is_within_its_rounding_of_floating_point(rng, name, distances):
    shape = nets.net_shape(NETS[name], distances=distances)
    x = models.random_inputs(rng, shape, 200)
    for layer in nets.random_net(rng, shape).layers:
        exact = stack.layer_stages(layer, x, shape.bits, distances)
        real = floats.layer_stages(layer, x.astype(float), distances)
        for stage in ("minus", "plus"):
            np.testing.assert_array_equal(real[stage], exact[stage])
        error = real["hidden"] - exact["hidden"]
        assert np.abs(error).max() < 1.5 and abs(error.mean()) < 0.2
        output = stack.layer_output(layer, exact["hidden"])
        assert np.abs(floats.layer_output(layer.shape, 1.0 * exact["hidden"]) - output).max() < 0.5
        x = to_lanes(output, shape.bits)
        assert np.abs(floats.to_lanes(layer.shape, 1.0 * output, shape.bits) - x).max() < 0.5


@pytest.mark.parametrize("distances", [1, 2])
@pytest.mark.parametrize("kind", Kind)
def test_a_model_file_keeps_the_layers(tmp_path, rng, kind, distances):
    shape = nets.net_shape(nets.MIXED, kind, bits=8, distances=distances)
    model = models.as_model(nets.random_net(rng, shape, "wild"))
    save_model(model, tmp_path / "m.npz")
    loaded, x = load_model(tmp_path / "m.npz"), models.random_inputs(rng, shape, 5)
    assert loaded.image.encode() == model.image.encode()
    np.testing.assert_equal(kinds.stages(loaded.image, x), kinds.stages(model.image, x))


def changed(place, value):
    return lambda cells: np.where(np.arange(len(cells)) == place, value, cells)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("layer_table", lambda cells: cells[:-1], "table of layers is empty or cut short"),
        ("layer_table", lambda cells: np.append(cells, 0), "goes on after its last layer"),
        ("layer_table", lambda cells: cells * 1.0, "'layer_table' has type float64"),
        ("layer_table", lambda cells: cells[:0], "the number of neurons is 0"),
        ("layer_table", changed(1, 8), "the front end gives 126 inputs, not 112"),
        ("layer_table", changed(4, -3), "layer 1: the kernel's height is -3"),
        ("layer_table", changed(11, -1), "layer 1: a reserved bit"),
        ("layer_table", changed(18, 2**62), "layer 2: the number of neurons is"),
        ("layer2_weights", None, "no array 'layer2_weights'"),
        ("layer2_weights", np.transpose, r"layer 2: weights has shape \(10, 6\), not \(6, 10\)"),
        ("layer1_weights", lambda w: 0 * w - 16, "layer 1: weights holds -16"),
        ("layer3_gain", changed(2, 2048), "layer 3: gain holds 2048"),
        ("layer3_shift", changed(0, 32), "layer 3: shift holds 32"),
        ("layer1_bias", lambda bias: bias[None], "'layer1_bias' has type int16 and shape"),
        ("distances", lambda _: np.array(3), "distances is 3"),
    ],
)
def test_a_damaged_model_file_is_refused(tmp_path, rng, name, damage, message):
    path = tmp_path / "m.npz"
    save_model(models.as_model(nets.random_net(rng, nets.net_shape(nets.MIXED))), path)
    arrays = dict(np.load(path))
    old = arrays.pop(name)
    np.savez(path, **arrays, **{name: damage(old)} if damage else {})
    with pytest.raises(ValueError, match=f"m.npz is damaged: .*{message}"):
        load_model(path)
