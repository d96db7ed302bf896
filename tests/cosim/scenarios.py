"""Scenarios that run inside the simulator, and check the core's answers there."""

from dataclasses import asdict, replace

import numpy as np

from ni1000.cosim.bench.patience import patience
from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver, requests
from ni1000.golden import kinds
from ni1000.golden.heads import learning
from ni1000.spec import Config
from ni1000.spec.packets import LearnOption, Section
from ni1000.spec.shape import Shape
from tests.conftest import core
from tests.models import as_model

EVERYTHING = Section.DETAILS | Section.SCORES | Section.TRACE
BOTH_ENDS = [EVERYTHING, Section(0)]
MODES = [
    Section(margin | scores | trace)
    for margin in (0, Section.DETAILS)
    for scores in (0, Section.SCORES)
    for trace in (0, Section.TRACE)
]
LEARN = LearnOption(0)
REPORTED = {
    Section.DETAILS: {"margin"},
    Section.SCORES: {"scores"},
    Section.TRACE: {"minus", "plus", "hidden", "sums"},
}
REPORTED_OF_PROTOTYPES = {
    Section.DETAILS: {"distances", "prototypes", "prototype_classes"},
    Section.SCORES: {"scores"},
    Section.TRACE: {"minus", "fires"},
}


def assert_exact(driver, image, x, sections=EVERYTHING):
    sections &= image.shape.kind.answer.sections
    golden, rtl = kinds.stages(image, x), requests.classify(driver._link, image.shape, x, sections)
    reported = REPORTED_OF_PROTOTYPES if image.shape.kind.family.learns else REPORTED
    expected = {"class", "verdict"}.union(*(reported[section] for section in sections))
    if Section.TRACE in sections:
        numbers = range(1, len(image.layers) + 1)
        expected |= {f"layer{n}_{name}" for n in numbers for name in ("minus", "plus", "hidden")}
    assert set(rtl) == expected
    for stage, values in rtl.items():
        where = f"{stage} of {image.shape} with {sections!r}"
        np.testing.assert_array_equal(values, golden[stage], err_msg=where, strict=False)


def run_models(link, cases, max_request=None):
    """Load each image in turn, and check its inputs in each of its modes."""
    link.max_request = max_request or link.max_request
    driver, checked = Driver(link), 0
    for image, x, modes in cases:
        link.ports.patience = max(link.ports.patience, patience(driver.config, image.shape))
        driver.load(as_model(image))
        for sections in modes:
            assert_exact(driver, image, x, sections)
            checked += len(x)
    assert driver.take_errors() == set()
    return driver.config, checked


def check(config, simulator, cases, **options):
    max_request = options.pop("max_request", None)
    found, checked = simulate(core(config, simulator), run_models, cases, max_request, **options)
    assert found == replace(config, save_rams=False)  # which no register reports
    assert checked == sum(len(x) * len(modes) for _, x, modes in cases) > 0


def random_core(rng, bits):
    """A configuration, and a shape that fills every one of its memories."""
    units = 1 << int(rng.integers(0, 4))
    lanes = units * (4 << int(rng.integers(0, 2)))
    sizes = dict(
        bits=bits,
        lanes=lanes,
        units=units,
        inputs=int(rng.integers(1, 24)),
        neurons=int(rng.integers(1, 20)),
        classes=int(rng.integers(2, 9)),
        hidden_per_cycle=1 << int(rng.integers(0, units.bit_length())),
        classes_per_cycle=int(rng.integers(1, 5)),
    )
    shape = Shape(bits, sizes["inputs"], sizes["neurons"], sizes["classes"])
    products = sizes["hidden_per_cycle"] * sizes["classes_per_cycle"]
    probe = Config(**sizes, weights=lanes, output_weights=products)
    memory = dict(weights=probe.weights_for(shape), output_weights=probe.output_weights_for(shape))
    return Config(**sizes, **memory), shape


def random_layered_core(rng, bits):
    """A configuration with layers, whose sizes are often no multiple of each other."""
    units = 1 << int(rng.integers(0, 4))
    slot, passing = 1 << int(rng.integers(0, units.bit_length())), int(rng.integers(1, 4))
    lanes = units * (max(8, 2 * slot) << int(rng.integers(0, 2)))
    return Config(
        bits=bits,
        lanes=lanes,
        units=units,
        weights=lanes * int(rng.integers(20, 70)),
        neurons=int(rng.integers(30, 70)),
        inputs=int(rng.integers(20, 90)),
        classes=int(rng.integers(2, 9)),
        output_weights=slot * passing * int(rng.integers(20, 60)),
        hidden_per_cycle=slot,
        classes_per_cycle=passing,
        neighbours=int(rng.integers(1, 4)),
        layers=int(rng.integers(1, 9)),
        activations=64 << int(rng.integers(0, 3)),
        pooled_neurons=int(rng.integers(1, 20)),
        one_distance=True,
    )


def assert_same_image(found, expected):
    np.testing.assert_equal(asdict(found), asdict(expected))


def assert_teaches(driver, image, x, labels, options=LEARN):
    """Check one LEARN request of integer vectors, and return the golden image after it."""
    if LearnOption.COUNT in options:
        image, golden = learning.count(image, x, labels, LearnOption.RESTART in options)
    else:
        image, golden = learning.learn(image, x, labels, driver.config.capacity_for(image.shape))
    names = tuple(f"c{index}" for index in range(image.classes))
    np.testing.assert_equal(driver._teach(x, labels, options, names), golden)
    return image
