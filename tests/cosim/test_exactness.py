"""The emitted Verilog equals the integer model, for many models and many cores."""

import numpy as np
import pytest

from ni1000.cosim.bench.compare import compare
from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver
from ni1000.spec import PRESETS
from ni1000.spec.packets import Section
from ni1000.spec.presets import fit
from ni1000.spec.shape import Shape
from tests import models
from tests.conftest import OVERSIZED, RELAYED, core, seeds
from tests.cosim.scenarios import BOTH_ENDS, EVERYTHING, MODES, check, random_core

SMALL = PRESETS["small"]


def random_case(rng, shape, count, modes, make=models.random_image):
    return make(rng, shape), models.random_inputs(rng, shape, count), modes


def extreme_case(shape):
    return models.extreme_image(shape), models.extreme_inputs(shape), [EVERYTHING]


@pytest.mark.parametrize("stall", [0, 0.6])
def test_models_in_turn_in_every_answer_mode(rng, stall):
    shapes = [
        Shape(5, 120, 10, 10),
        Shape(3, 1, 1, 2),
        Shape(5, 33, 9, 6),
        Shape(4, 7, 67, 64),
        Shape(5, 64, 16, 5),
        Shape(5, 257, 1, 11),
    ]
    cases = [random_case(rng, shape, 6, MODES) for shape in shapes]
    cases.append(random_case(rng, shapes[2], 6, MODES, models.wild_image))
    cases.append(random_case(rng, shapes[0], 6, MODES, models.tied_image))
    check(SMALL, "verilator", cases, stall=stall)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(Shape(5, 128, 1024, 10), id="every memory full"),
        pytest.param(Shape(5, 2304, 12, 64), id="most inputs and classes"),
    ],
)
def test_small_at_its_limits(rng, shape):
    check(SMALL, "verilator", [random_case(rng, shape, 4, BOTH_ENDS)])


def test_no_accumulator_of_small_overflows():
    shapes = [Shape(5, SMALL.inputs, 2, 2), Shape(5, 1, SMALL.neurons, 2)]
    check(SMALL, "verilator", [extreme_case(shape) for shape in shapes])


def test_buffers_fill_and_wrap_while_answers_are_held_back(rng):
    """Long requests of short vectors, whose answers leave much more slowly than they come."""
    shapes = [Shape(5, 1, 1, 2), Shape(5, 3, 200, 2), Shape(5, 4, 3, 64)]
    modes = [Section(0), Section.DETAILS | Section.SCORES]
    cases = [random_case(rng, shape, 70, modes) for shape in shapes]
    check(SMALL, "verilator", cases, stall=0.85)


def test_a_link_with_short_packets_splits_loads_and_batches(rng):
    cases = [random_case(rng, Shape(5, inputs, 5, 3), 5, BOTH_ENDS) for inputs in (4, 2)]
    check(SMALL, "verilator", cases, max_request=12)  # one word of body


def test_tiny_at_its_limits(rng):
    shape = Shape(5, 128, 32, 16)
    check(PRESETS["tiny"], "icarus", [random_case(rng, shape, 3, BOTH_ENDS)])


@pytest.mark.parametrize("seed", seeds(12, quick=1))
def test_random_cores(seed):
    rng = np.random.default_rng(seed)
    config, full = random_core(rng, bits=3 + seed % 6)

    def smaller():
        sizes = zip((3, 1, 1, 2), (full.bits, full.inputs, full.neurons, full.classes), strict=True)
        return Shape(*(int(rng.integers(low, high + 1)) for low, high in sizes))

    cases = [
        random_case(rng, full, 6, BOTH_ENDS),
        random_case(rng, Shape(full.bits, 1, 1, 2), 4, [EVERYTHING]),
        extreme_case(full),
        random_case(rng, smaller(), 4, [MODES[rng.integers(len(MODES))]]),
        random_case(rng, smaller(), 4, [EVERYTHING], models.wild_image),
        random_case(rng, smaller(), 2, [Section.DETAILS], models.tied_image),
    ]
    check(config, "icarus", cases, stall=0.4 * (seed // 6), seed=seed)


@pytest.mark.parametrize("shape", [Shape(3, 1, 1, 2), Shape(8, 17, 3, 3)])
def test_cores_fitted_to_one_model(rng, shape):
    check(fit(shape), "icarus", [random_case(rng, shape, 8, BOTH_ENDS), extreme_case(shape)])


def test_a_datapath_wider_than_the_largest_model(rng):
    check(OVERSIZED, "icarus", [random_case(rng, Shape(5, 2, 2, 2), 8, BOTH_ENDS)])


@pytest.mark.accept
def test_a_core_with_registers_in_its_long_wires(rng):
    check(RELAYED, "icarus", [random_case(rng, Shape(5, 9, 11, 5), 4, BOTH_ENDS)])


def classify_with_driver(link, model, samples):
    driver = Driver(link)
    driver.load(model)
    return driver.classify(samples, scores=True), driver.classify(samples[:0], details=False)


def test_the_driver_answers_as_the_model_does(rng):
    model = models.as_model(models.random_image(rng, Shape(5, 9, 7, 4)))
    samples = rng.normal(0, 9, (20, 9))
    found, nothing = simulate(core(SMALL, "verilator"), classify_with_driver, model, samples)
    for name, expected in vars(model.classify(samples)).items():
        np.testing.assert_array_equal(getattr(found, name), expected)
    assert (len(nothing.labels), nothing.margins, nothing.scores) == (0, None, None)


@pytest.mark.parametrize(
    ("shape", "cycles", "latency"),
    [
        pytest.param(Shape(5, 256, 256, 10), 256, 503, id="the fabric sets the pace"),
        pytest.param(Shape(5, 120, 10, 10), 30, 95, id="the input stream does"),
        pytest.param(Shape(5, 32, 64, 40), 256, 316, id="the output layer does"),
        pytest.param(Shape(5, 4, 1, 2), 7.5, 51, id="results come in pairs"),
    ],
)
def test_cycle_counts_of_small(rng, shape, cycles, latency):
    image, x, _ = random_case(rng, shape, 16, None)
    result = simulate(core(SMALL, "verilator"), compare, models.as_model(image), x, False)
    assert result.mismatches == 0
    assert (result.cycles_per_sample, result.latency_cycles) == (cycles, latency)
