import tracemalloc

import numpy as np
import pytest

from ni1000.golden.float_mlp import average, city_block_mlp
from ni1000.golden.layers.distance import minus_and_plus
from ni1000.golden.train.layers.descent import CROSS_ENTROPY, Descent
from ni1000.golden.train.layers.network import Network, city_block_network
from ni1000.golden.train.layers.product import CityBlockProduct, OneDistanceProduct, distances
from ni1000.spec.shape import MAX_INPUTS, Shape
from tests import models

SHAPE = Shape(5, 12, 3, 4)


def scattered(network, rng):
    """Parameters in double precision, none of them at its round starting value."""
    return {
        name: values + 0.3 * rng.normal(size=values.shape)
        for name, values in network.initialise(rng).items()
    }


def gradients(network, parameters, x, truth):
    sums, backward = network.forward(parameters, x)
    return backward(CROSS_ENTROPY.slopes(sums, truth))


def check_gradients(network, rng):
    parameters, x, truth = scattered(network, rng), 6 * rng.normal(size=(16, 12)), np.arange(16) % 4
    slopes = gradients(network, parameters, x, truth)
    assert slopes.keys() == parameters.keys()
    for name, values in parameters.items():
        nudge = 1e-7 * rng.normal(size=values.shape)
        above, below = (
            CROSS_ENTROPY.value(network.sums(parameters | {name: values + change}, x), truth)
            for change in (nudge, -nudge)
        )
        assert (above - below) / 2e-7 == pytest.approx(
            (slopes[name] * nudge).sum() / 1e-7, rel=1e-4
        )


@pytest.mark.parametrize("product", [CityBlockProduct, OneDistanceProduct])
def test_the_exact_gradients_match_finite_differences(rng, product):
    check_gradients(Network(SHAPE, product(1.0, 1e-6), rounded=False), rng)


def test_the_backward_pass_blends_the_exact_one_with_the_dot_products(rng):
    x, w, at = rng.normal(size=(3, 5, 5))
    dot, blend, exact = (CityBlockProduct(share, 0.5)(x, w)[1](at) for share in (0, 0.75, 1))
    np.testing.assert_allclose(dot, at.T @ x)
    np.testing.assert_allclose(blend, 0.25 * dot + 0.75 * exact)


@pytest.mark.parametrize("shape", [SHAPE, Shape(8, MAX_INPUTS, 2, 2)])
def test_the_compiled_distances_are_the_golden_ones(rng, shape):
    x, w = (models.random_inputs(rng, shape, 5) for _ in range(2))
    x[0] = w[0] = 2 ** (shape.bits - 1) - 1
    found = distances(x.astype(np.float32), w.astype(np.float32))
    np.testing.assert_array_equal(found, minus_and_plus(x, w))


@pytest.mark.parametrize("bits", [3, 5, 8])
@pytest.mark.parametrize("count", [1, 2])
def test_members_fold_into_one_net_of_eq_9_with_their_mean_sums(rng, bits, count):
    network = city_block_network(Shape(bits, 12, 3, 4, distances=count))
    members = [scattered(network, rng) for _ in range(3)]
    x = models.random_inputs(rng, network.shape, 20)
    net = average([network.realise(member) for member in members])
    expected = np.mean([network.sums(member, x) for member in members], axis=0)
    np.testing.assert_allclose(city_block_mlp(net, x)["sums"], expected, atol=1e-9)


def test_adams_first_step_is_the_rate_against_the_slope(rng):
    descent = Descent(city_block_network(SHAPE), CROSS_ENTROPY, rng)
    descent.parameters["output_bias"][:], descent.rates["output_bias"] = 1, 0.5
    descent.step({"output_bias": np.float32([3, -0.01, 0, 9])}, 0.5)
    np.testing.assert_allclose(descent.parameters["output_bias"], [0.75, 1.25, 1, 0.75], rtol=1e-4)


def test_no_array_has_samples_by_neurons_by_inputs(rng):
    network = city_block_network(Shape(5, 512, 128, 4))
    parameters, truth = network.initialise(rng), np.arange(512) % 4
    x = models.random_inputs(rng, network.shape, 512).astype(np.float32)
    gradients(network, parameters, x, truth)
    tracemalloc.start()
    gradients(network, parameters, x, truth)
    network.sums(parameters, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 512 * 128 * 512 / 4
