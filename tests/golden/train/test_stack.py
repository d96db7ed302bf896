"""The forward and backward passes of layers."""

from dataclasses import replace

import numpy as np
import pytest

from ni1000.golden.kinds import stages
from ni1000.golden.layers import stack as integer
from ni1000.golden.layers.convolution import taps
from ni1000.golden.layers.dense import product
from ni1000.golden.layers.pooling import max_pool
from ni1000.golden.quantise import quantise, sum_unit
from ni1000.golden.train.deep import patches
from ni1000.golden.train.deep.layer import Layer
from ni1000.golden.train.deep.stack import Stack
from ni1000.golden.train.layers.descent import CROSS_ENTROPY
from ni1000.spec.formats import largest_value
from ni1000.spec.layer_image import LayerImage
from tests import nets

WIDE = nets.chain((1, 3, 300), dict(neurons=2, kernel=(1, 2), pool=(1, 2)))


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(patches, "BLOCK_INPUTS", 200)
    monkeypatch.setattr(patches, "patch_blocks", patches.patch_blocks.__wrapped__)


def values(rng, bits, *size):
    return rng.integers(-largest_value(bits), largest_value(bits) + 1, size)


@pytest.mark.parametrize("distances", [1, 2])
@pytest.mark.parametrize("bits", [3, 8])
@pytest.mark.parametrize("shape", [*nets.MIXED, *WIDE], ids=str)
def test_the_pooled_products_are_the_integer_models(rng, shape, bits, distances):
    x, w = values(rng, bits, 5, shape.source.size), values(rng, bits, shape.neurons, shape.inputs)
    x[0] = w[0] = largest_value(bits)
    layer = LayerImage(shape=shape, weights=w, gain=w[:, 0], shift=0 * w[:, 0], bias=w[:, 0])
    found = integer.layer_stages(layer, x, bits, distances)
    norms = sum(np.abs(tap) for tap in taps(shape, x))[..., None]
    expected = max_pool(shape, product(found["minus"], found["plus"], norms, distances))
    ours, _ = patches.pooled_products(shape, np.float32(x.T), np.float32(w), bits, distances)
    ours = ours.reshape(shape.neurons, -1, len(x)).T.reshape(expected.shape)
    np.testing.assert_allclose(ours, expected, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("distances", [1, 2])
@pytest.mark.parametrize("bits", [3, 5, 8])
def test_the_quantised_net_gives_the_sums_that_training_saw(rng, bits, distances):
    shape = nets.net_shape(nets.MIXED, bits=bits, distances=distances)
    stack, x = Stack.of(shape), values(rng, bits, 200, shape.width)
    parameters = stack.initialise(rng)
    for name in parameters:
        parameters[name] += np.float32(rng.normal(0, 0.2, parameters[name].shape))
    stack.constrain(parameters)
    layers, head = stack.realise(parameters, [x])
    image = quantise(head, bits, layers)
    assert image.shape == shape
    expected = stack.forward(parameters, x)[0]
    error = np.abs(stages(image, x)["sums"] / sum_unit(image) - expected)
    # A gain's rounding tips a few activations over a step, and later layers magnify those.
    assert np.median(error) < 0.015 * expected.std()


class SmoothLayer(Layer):
    """What the backward pass takes the layer to be: dot products, and no rounding."""

    def weights(self, direction):
        return direction * self._weight_sigma

    def products(self, x, w):
        pooled, backward = super().products(x, w)
        return pooled / self._dot_scale, backward

    def activate(self, z):
        return 100 * np.tanh(z / 300), (1 - np.tanh(z / 300) ** 2) / 3

    def mean(self, exact):
        return exact, np.ones_like(exact)


class SmoothStack(Stack):
    def to_lanes(self, exact):
        return exact


def test_the_gradients_match_finite_differences(rng, monkeypatch):
    shape, gather = nets.net_shape(nets.MIXED), patches._gather
    # Keep the inputs and the weights real, where the forward pass would make them integers.
    monkeypatch.setattr(patches, "_integer_type", lambda *_: np.float64)
    monkeypatch.setattr(patches, "products", lambda x, w, _: w @ x)
    for name in ("_pool", "_unpool", "_scatter"):
        monkeypatch.setattr(patches, name, getattr(patches, name).py_func)
    monkeypatch.setattr(patches, "_gather", gather.py_func)
    stack = SmoothStack(tuple(SmoothLayer(each, 5, 2) for each in shape.layers), shape.classes)
    parameters = {n: v + rng.normal(0, 0.2, v.shape) for n, v in stack.initialise(rng).items()}
    x, truth = rng.normal(0, 6, (6, shape.width)), np.arange(6) % 3

    def forward(parameters):
        return stack.forward(parameters, x, np.random.default_rng(0))

    sums, _, backward = forward(parameters)
    slopes = backward(CROSS_ENTROPY.slopes(sums, truth))
    assert slopes.keys() == parameters.keys()
    for name, now in parameters.items():
        nudge = 1e-6 * rng.normal(size=now.shape)
        above, below = (
            CROSS_ENTROPY.value(forward(parameters | {name: now + change})[0], truth)
            for change in (nudge, -nudge)
        )
        assert (above - below) / 2 == pytest.approx((slopes[name] * nudge).sum(), rel=1e-4), name


@pytest.mark.parametrize("sigmoid", [False, True])
def test_an_activations_slopes_add_up_to_its_values(sigmoid):
    layer = Layer(replace(nets.MIXED[0], sigmoid=sigmoid), 5, 2)
    hidden, slopes = layer.activate(np.arange(-700, 700, dtype=np.float32))
    np.testing.assert_allclose(hidden[0] + np.cumsum(slopes), hidden, atol=2)
