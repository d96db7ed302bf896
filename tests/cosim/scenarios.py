"""Scenarios that run inside the simulator, and check the core's answers there."""

import numpy as np

from ni1000.cosim.bench.compare import EVERYTHING
from ni1000.firmware import Driver
from ni1000.golden import integer_mlp
from ni1000.spec.packets import Section
from tests.models import as_model

MODES = [
    Section(margin | scores | trace)
    for margin in (0, Section.MARGIN)
    for scores in (0, Section.SCORES)
    for trace in (0, Section.TRACE)
]
REPORTED = {
    Section.MARGIN: {"margin"},
    Section.SCORES: {"scores"},
    Section.TRACE: {"minus", "plus", "hidden", "sums"},
}


def assert_exact(driver, image, x, sections=EVERYTHING):
    golden, rtl = integer_mlp.stages(image, x), driver._stages(x, sections)
    assert set(rtl) == {"class", "verdict"}.union(*(REPORTED[section] for section in sections))
    for stage, values in rtl.items():
        where = f"{stage} of {image.shape} with {sections!r}"
        np.testing.assert_array_equal(values, golden[stage], err_msg=where, strict=False)


def run_models(link, cases, max_request=None):
    """Load each image in turn, and check its inputs in each of its modes."""
    link.max_request = max_request or link.max_request
    driver, checked = Driver(link), 0
    for image, x, modes in cases:
        driver.load(as_model(image))
        for sections in modes:
            assert_exact(driver, image, x, sections)
            checked += len(x)
    assert driver.take_errors() == set()
    return driver.config, checked
