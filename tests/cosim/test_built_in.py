"""Cores that hold a model from power-up."""

import gc
from dataclasses import replace

import numpy as np
import pytest
from cocotb.task import resume

from ni1000.cosim.build import build
from ni1000.cosim.runner import simulate
from ni1000.cosim.simulators import find_simulator
from ni1000.firmware import Driver, DriverError, ProtocolError, codec, requests
from ni1000.hdl import timing, to_verilog, verilog
from ni1000.spec import PRESETS
from ni1000.spec.image import crc_of
from ni1000.spec.kinds import Kind
from ni1000.spec.packets import Section
from ni1000.spec.registers import Feature, Register
from ni1000.spec.shape import Shape
from tests import models
from tests.conftest import COMPACT, RELAYED, cases, core
from tests.cosim.scenarios import assert_exact, assert_same_image, assert_teaches, random_core


def with_model(config, image):
    verilog = to_verilog(config, model=models.as_model(image))
    return build(verilog.encode(), find_simulator("icarus"))


def use_and_replace(link, image, other, seed):
    rng, driver, reset = np.random.default_rng(seed), Driver(link), resume(link.ports.reset)
    assert link.read_register(Register.FEATURES) == (
        Feature.BUILT_IN | Feature.MODEL_LOADS * driver.config.learns
    )
    assert link.read_register(Register.MODEL_CRC) == crc_of(image.encode())
    with pytest.raises(ProtocolError, match="another model"):
        driver.attach(models.as_model(other))
    driver.attach(models.as_model(image))
    x = models.near_inputs(rng, image, 6)
    assert_exact(driver, image, x)
    if image.shape.kind.family.learns:
        assert_same_image(driver.read_back().image, image)
        image = assert_teaches(driver, image, x, rng.integers(0, image.classes, len(x)))
    reset()
    assert_exact(driver, image, x)

    driver.load(models.as_model(other))
    reset()
    assert link.read_register(Register.MODEL_CRC) == crc_of(other.encode())
    assert_exact(driver, other, models.near_inputs(rng, other, 6))

    # Half a model must never pass for the built-in one.
    link.exchange(codec.load_requests(other.encode(), 5)[0], 4)
    reset()
    assert link.read_register(Register.MODEL_CRC) == 0
    with pytest.raises(DriverError, match="holds no model"):
        driver.attach(models.as_model(other))


@pytest.mark.parametrize(
    ("seed", "kind", "missing"),
    cases(
        [
            *((1, Kind.CITYBLOCK, 1), (5, Kind.KNN, 1), (0, Kind.CITYBLOCK, 0)),
            *((2, Kind.CITYBLOCK, 0), (3, Kind.RCE, 0), (4, Kind.PRCE, 2), (6, Kind.RCE, 99)),
        ],
        quick=2,
    ),
)
def test_it_answers_from_power_up_and_can_be_replaced(seed, kind, missing):
    rng = np.random.default_rng(seed)
    config, full = random_core(rng, bits=4 + seed % 5)
    config = replace(config, modes=list({kind.name, "cityblock"}))
    shape = replace(
        full,
        bits=full.bits - seed % 2,
        neurons=max(full.neurons - missing, int(not kind.family.learns)),
        kind=kind,
        neighbours={Kind.CITYBLOCK: 0, Kind.KNN: 3}.get(kind, 1),
    )
    image = (models.random_prototypes if kind else models.random_image)(rng, shape)
    simulate(with_model(config, image), use_and_replace, image, models.wild_image(rng, full), seed)


def test_a_model_that_does_not_fit_is_refused_with_no_warning(rng, recwarn):
    to_verilog(PRESETS["tiny"])  # Amaranth warns of nothing until it has elaborated a design
    model = models.as_model(models.random_image(rng, Shape(5, 129, 2, 2)))
    with pytest.raises(ValueError, match=r"needs 129 inputs.*'small' would hold it"):
        to_verilog(PRESETS["tiny"], model=model)
    gc.collect()
    assert not [each for each in recwarn if each.filename == verilog.__file__]


def time_models(link, images):
    driver, found = Driver(link), []
    for image in images:
        driver.load(models.as_model(image))
        requests.classify(link, image.shape, np.zeros((7, image.shape.inputs), int), Section(0))
        results = link.ports.timing.answer[:-1]
        found.append((results[0] - link.ports.timing.request, (results[-1] - results[2]) / 4))
    return found


@pytest.mark.parametrize(
    "config", [PRESETS["small"], COMPACT, pytest.param(RELAYED, marks=pytest.mark.accept)]
)
def test_the_datasheets_cycles(config, rng):
    shapes = [
        Shape(5, inputs, neurons, classes, kind, int(kind.family.learns))
        for kind in Kind
        for inputs, neurons, classes in [
            (1, 1, 2),
            (40, 3, 11),
            (5, 30, 7),
            (64, 17, 4),
            (3, 2, 64),
            (1, 1, 8),
        ]
    ]
    shapes = [shape for shape in shapes if not config.misfit(shape)]
    if config is RELAYED:  # which is slow to simulate
        shapes = [shape for shape in shapes if shape.inputs == 1]
    images = [(models.random_prototypes if s.kind else models.random_image)(rng, s) for s in shapes]
    found = simulate(
        core(config, "verilator" if config is PRESETS["small"] else "icarus"), time_models, images
    )
    assert [latency for latency, _ in found] == [timing.latency(config, s) for s in shapes]
    for shape, (_, cycles) in zip(shapes, found, strict=True):
        assert cycles >= timing.least_cycles(config, shape), shape
