"""A list of layers that would take too much to train is refused before training starts."""

import numpy as np
import pytest

from ni1000.golden.train import train
from ni1000.golden.train.deep.budget import training_bytes
from ni1000.golden.train.deep.course import RATES
from ni1000.golden.train.deep.grammar import parse
from ni1000.golden.train.deep.stack import Stack
from ni1000.golden.train.layers.descent import Adam
from ni1000.spec.shape import Shape
from ni1000.spec.volume import Volume
from tests.memory import peak_of


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("dense8," * 30 + "dense8", "layers is 31, but must be from 1 to 30"),
        ("dense16384", "16777216, but must be from 1 to 8388608"),
        ("conv2048:1,mean", "2097152, but must be from 1 to 1048576"),
        ("conv32:1,conv1:13:same", "5537792, but must be from 1 to 4194304"),
        ("conv32:11:same," * 10 + "mean", "1,145,864,192 comparisons.* limit is 1,073,741,824"),
        ("conv1024:1,mean", "2,560 MiB of memory to train, and the limit is 1,536"),
        ("conv32:1," * 30 + "mean", "MiB of memory to train, and the limit is 1,536"),
    ],
)
def test_it_is_refused_with_its_value_and_its_limit(rng, spec, message):
    def refused():
        with pytest.raises(ValueError, match=message):
            train(rng.normal(size=(20, 32, 32)), np.arange(20) % 2, layers=spec)

    assert peak_of(refused) < 10**7


@pytest.mark.accept
@pytest.mark.parametrize(
    "spec", ["conv256:1,mean", "conv32:3:same," * 5 + "mean", "conv1:31:same,pool16", "dense4096"]
)
def test_the_estimate_of_memory_is_near_what_descent_takes(rng, spec):
    layers = parse(spec, Volume(16, 16, 1))
    shape = Shape(5, layers[-1].output.size, 0, 10, layers=layers)
    stack, x = Stack.of(shape), rng.integers(-15, 15, (32, 256), np.int8)

    def descend():
        parameters = stack.initialise(rng)
        adam = Adam(parameters, {name: RATES[name.split()[0]] for name in parameters})
        for _ in range(2):
            sums, _, backward = stack.forward(parameters, x)
            adam.step(backward(sums), 0.1)

    descend()  # which loads compiled code
    assert 0.7 < peak_of(descend) / training_bytes(shape, len(x)) < 1.2
