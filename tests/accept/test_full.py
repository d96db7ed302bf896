"""The `full` preset, which takes too long to compile for `make test`."""

import pytest

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.runner import simulate
from ni1000.spec import PRESETS
from ni1000.spec.image import Shape
from tests import models
from tests.conftest import core


@pytest.mark.accept
def test_the_net_that_fills_the_original_chip(rng):
    shape = Shape(5, 256, 512, 10)
    model, x = (
        models.as_model(models.random_image(rng, shape)),
        models.random_inputs(rng, shape, 16),
    )
    result = simulate(core(PRESETS["full"], "verilator"), compare, model, x, False)
    assert (result.mismatches, result.cycles_per_sample) == (0, 128)
