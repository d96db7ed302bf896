"""The `full` preset, which takes too long to compile for `make test`."""

import numpy as np
import pytest

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.bench.teach import Course
from ni1000.cosim.runner import simulate
from ni1000.spec import PRESETS
from ni1000.spec.image import Shape
from ni1000.spec.packets import Kind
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


@pytest.mark.accept
def test_the_prototypes_that_fill_the_original_chip(rng):
    image = models.random_prototypes(rng, Shape(5, 256, 1020, 60, Kind.PRCE, 1))
    x = models.near_inputs(rng, image, 16)
    course = Course(x[:6], np.array(list("wxyzwx")))
    result = simulate(
        core(PRESETS["full"], "verilator"), compare, models.as_model(image), x, False, course
    )
    assert result.learned.model.neurons == 1024
    assert (result.mismatches, result.cycles_per_sample) == (0, 256)
