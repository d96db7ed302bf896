"""Models with layers: the emitted Verilog equals the integer model, and takes the stated cycles."""

import numpy as np

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.runner import simulate
from ni1000.hdl import timing
from ni1000.spec.kinds import Kind
from tests import models, nets
from tests.conftest import LAYERED, core
from tests.cosim.scenarios import BOTH_ENDS


def case(rng, shape, style="random", modes=BOTH_ENDS):
    x = models.random_inputs(rng, shape, 3)
    if style == "extreme":
        x = models.extreme_inputs(shape)
    return nets.random_net(rng, shape, style), x, modes


def time_each(link, cases):
    found = [compare(link, models.as_model(image), x, False, traced=False) for image, x, _ in cases]
    assert not any(each.mismatches for each in found)
    return [(each.latency_cycles, each.cycles_per_sample) for each in found]


def test_cycles_are_as_calculated(rng):
    shapes = [nets.random_shape(rng, LAYERED, kind) for kind in [*Kind] * 8]
    found = simulate(core(LAYERED, "verilator"), time_each, [case(rng, each) for each in shapes])
    expected = [(timing.latency(LAYERED, s), timing.least_cycles(LAYERED, s)) for s in shapes]
    print(np.subtract(found, expected).T)
    assert found == expected
