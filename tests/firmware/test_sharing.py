"""Threads that share a driver, and hosts that share a core. The core is the regression's model."""

import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest

from ni1000.firmware import Driver
from ni1000.golden import blank_model
from ni1000.spec.registers import Feature
from ni1000.spec.words import from_bytes, to_bytes
from tests.conftest import COMPACT
from tests.regression.reference import Reference

X = 9 * np.eye(3)
START = blank_model(3, ["a"], max_radius=5).learn(X[:1], ["a"])[0]


class ModelledLink:
    """As on a real link, an answer goes to whoever reads first. `hook` runs before each access."""

    max_request = 4096

    def __init__(self, features):
        self.core, self.answers, self.hook = Reference(COMPACT, features), [], lambda: None

    def exchange(self, request, max_answer):
        self.hook()
        self.answers.append(self.core.answer(from_bytes(request)).words)
        self.hook()
        return to_bytes(self.answers.pop(0))

    def discard(self):
        self.hook()

    def read_register(self, address):
        self.hook()
        return self.core.registers()[address]

    def write_register(self, address, value):
        self.hook()


def host(link, model=START):
    driver = Driver(link)
    driver.load(model)
    return driver


CALLS = {
    "load": lambda driver: driver.load(START),
    "attach": lambda driver: driver.attach(START),
    "classify": lambda driver: driver.classify(X),
    "learn": lambda driver: driver.learn(X[:1], ["a"]),
    "count": lambda driver: driver.count(X[:1], ["a"]),
    "read_back": Driver.read_back,
    "take_errors": Driver.take_errors,
    "reset": Driver.reset,
}


def test_threads_get_their_own_answers():
    driver = host(link := ModelledLink(Feature(0)), START.learn(X[1:], ["b", "c"])[0])
    delays = np.random.default_rng(0)
    link.hook = lambda: time.sleep(delays.random() / 2000)
    with ThreadPoolExecutor(3) as pool:
        labels = pool.map(lambda n: driver.classify(X[[n % 3]]).labels[0], range(150))
    assert "".join(labels) == "abc" * 50


@pytest.mark.parametrize("name", [name for name in vars(Driver) if not name.startswith("_")])
def test_each_method_waits_for_a_call_under_way_even_in_a_copy(name):
    driver, others = host(link := ModelledLink(Feature(0))), []

    def interrupt():
        link.hook = lambda: None
        others.append(pool.submit(CALLS[name], copy(driver)))
        with pytest.raises(TimeoutError):
            others[0].result(timeout=0.1)
        driver.take_errors()  # the thread that holds the lock may take it again

    with ThreadPoolExecutor() as pool:
        link.hook = interrupt
        driver.classify(X)
        others[0].result(timeout=60)
