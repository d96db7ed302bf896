"""Threads that share a driver, and hosts that share a core. The core is the regression's model."""

import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pytest

from ni1000.firmware import Driver, ProtocolError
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


USES = ["classify", "learn", "count", "read_back"]


def reload_and_teach(link):
    host(link).learn(X[2:], ["theirs"])


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("how", ["taught", "attached", "attached with names"])
@pytest.mark.parametrize("reset", [False, True])
def test_a_reload_that_is_taught_to_the_same_sizes_is_noticed(name, how, reset):
    driver = host(link := ModelledLink(Feature.MODEL_LOADS))
    driver.learn(X[1:2], ["ours"])
    if how != "taught":
        model, driver = driver.read_back() if "names" in how else START, Driver(link)
        driver.attach(model)
    if reset:
        link.core.reset()
    reload_and_teach(link)
    theirs = link.core.image
    for _ in range(2):
        with pytest.raises(ProtocolError, match="loaded again"):
            CALLS[name](driver)
    assert link.core.image is theirs
    driver.attach(START)
    assert driver.classify(X[2:]).labels == ["class 1"]


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize("how", ["load", "attach"])
def test_a_reload_is_harmless_to_a_driver_that_knows_of_no_lesson(name, how):
    driver = host(link := ModelledLink(Feature.MODEL_LOADS))
    driver.learn(X[1:2], ["forgotten"])
    host(link)
    CALLS[how](driver)
    host(link), host(link)
    CALLS[name](driver)
    assert driver.classify(X[:1]).labels == ["a"]
    reload_and_teach(link)
    with pytest.raises(ProtocolError, match="gained prototypes"):
        CALLS[name](driver)


def around_the_request(link, before, after=lambda: None):
    """Let another host in between the driver's checks and its next request."""

    def exchange(*arguments):
        del link.exchange
        before()
        answer = link.exchange(*arguments)
        after()
        return answer

    link.exchange = exchange


@pytest.mark.parametrize("name", USES)
def test_a_reload_just_before_the_request_is_noticed(name):
    driver = host(link := ModelledLink(Feature.MODEL_LOADS))
    driver.learn(X[1:2], ["ours"])
    around_the_request(link, lambda: reload_and_teach(link))
    with pytest.raises(ProtocolError, match="loaded again"):
        CALLS[name](driver)


def test_loads_during_a_classification_are_harmless_only_if_each_was_ours():
    driver, other = host(link := ModelledLink(Feature.MODEL_LOADS)), blank_model(3, ["z"])
    link.core.loads = 0xFFFF
    around_the_request(link, lambda: host(link))
    assert driver.classify(X[:1]).labels == ["a"]
    around_the_request(link, lambda: host(link, other), lambda: host(link))
    with pytest.raises(ProtocolError, match="several times"):
        driver.classify(X[:1])
    assert driver.classify(X[:1]).labels == ["a"]


@pytest.mark.parametrize("features", [Feature(0), Feature.MODEL_LOADS])
def test_another_model_just_before_a_classification_is_noticed(features):
    driver = host(link := ModelledLink(features))
    around_the_request(link, lambda: host(link, blank_model(3, ["z"])))
    with pytest.raises(ProtocolError, match="another model"):
        driver.classify(X)


@pytest.mark.parametrize("features", [Feature(0), Feature.MODEL_LOADS])
def test_another_hosts_class_just_before_a_lesson_is_never_taken_for_ours(features):
    driver, other = host(link := ModelledLink(features)), Driver(link)
    other.attach(START)
    around_the_request(link, lambda: other.learn(X[2:], ["theirs"]))
    for call in (lambda: driver.learn(X[1:2], ["ours"]), lambda: driver.classify(X)):
        with pytest.raises(ProtocolError, match="gained prototypes"):
            call()


def test_another_hosts_saved_model_is_not_read_back_under_our_names():
    driver = host(link := ModelledLink(Feature(0)))
    driver.learn(X[1:2], ["ours"])
    host(link, START.learn(X[2:], ["theirs"])[0])
    with pytest.raises(ProtocolError, match="another model"):
        driver.read_back()
