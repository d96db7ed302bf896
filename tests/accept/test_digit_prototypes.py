"""Prototypes of MNIST (LeCun, Cortes and Burges): their accuracy, and learning in the core."""

import json
from dataclasses import replace

import numpy as np
import pytest

from ni1000.cosim.runner import simulate
from ni1000.firmware import Driver
from ni1000.golden import blank_model, load_model, save_model
from ni1000.golden.train import train
from ni1000.spec import PRESETS, Verdict
from tests.accept.trained import trained
from tests.conftest import core
from tests.cosim.scenarios import assert_same_image

pytestmark = pytest.mark.accept

SMALL = PRESETS["small"]
LESSONS = 2000


@pytest.fixture
def digits(real_data):
    with np.load(real_data / "digits-train.npz") as data:
        return data["x"][:LESSONS], data["y"][:LESSONS]


def untaught(x, y, features):
    """A PRCE model that has only the scaling and the limits of these samples."""
    model = train(x, y, kind="prce", features=features)
    blank = blank_model(
        model.image.shape.inputs, model.class_names, kind="prce", max_radius=model.image.max_radius
    )
    return replace(model, image=blank.image)


@pytest.mark.parametrize(
    "kind", ["rce", *(pytest.param(each, marks=pytest.mark.long) for each in ("knn", "prce"))]
)
def test_each_kind_is_accurate_and_the_verilog_equals_it(ni1000, real_data, kind):
    options = ["--features", "gradient", "--kind", kind, "--neurons", "1024"]
    model, test = trained(real_data / "digits-train.npz", *options), real_data / "digits-test.npz"
    with np.load(test) as data:
        answers = load_model(model).classify(data["x"])
        right = answers.labels == data["y"].astype(str)
    if kind == "rce":
        identified = answers.verdicts == Verdict.IDENTIFIED
        assert identified.mean() >= 0.8
        assert right[identified].mean() >= 0.985
    else:
        assert right.mean() >= {"knn": 0.981, "prce": 0.965}[kind]
    status, out, _ = ni1000("cosim", model, test, "--limit", 200, "--json")
    assert (status, json.loads(out)["samples"], json.loads(out)["mismatches"]) == (0, 200, 0)


@pytest.mark.parametrize(("features", "fills"), [("gradient", False), ("raw", True)])
def test_what_the_core_learns_reads_back_exactly(ni1000, digits, tmp_path, features, fills):
    (x, y), blank = digits, untaught(*digits, features)
    model, lessons, few, new = (tmp_path / f"{name}.npz" for name in ("m", "all", "few", "new"))
    save_model(blank, model)
    np.savez(lessons, x=x, y=y)
    np.savez(few, x=x[:32], y=y[:32])
    status, out, _ = ni1000("cosim", model, few, "--learn", lessons, "-o", new, "--json")
    found, capacity = json.loads(out), SMALL.capacity(blank.image.shape.inputs)
    assert (status, found["learned_samples"], found["mismatches"]) == (0, LESSONS, 0)
    assert (found["memory_full"] > 0) == (found["neurons"] == capacity) == fills
    golden = blank.learn(x, y, capacity=capacity)[0].count(x, y)
    assert_same_image(load_model(new).image, golden.image)


def alternate(link, model, x, y):
    """Classify a few digits and then learn them, over and over. Returns both sides' images."""
    driver, rng = Driver(link), np.random.default_rng(0)
    driver.load(model)
    cuts = np.sort(rng.choice(np.arange(1, len(x)), len(x) // 4, replace=False))
    for samples, labels in zip(np.split(x, cuts), np.split(y, cuts), strict=True):
        found = driver.classify(samples, scores=True)
        np.testing.assert_equal(vars(found), vars(model.classify(samples)))
        model, expected = model.learn(samples, labels)
        np.testing.assert_equal(vars(driver.learn(samples, labels)), vars(expected))
    driver.count(x[:200], y[:200])
    return driver.read_back().image, model.count(x[:200], y[:200]).image


def test_learning_and_classifying_alternate_under_stalls(digits):
    model = untaught(*digits, "gradient")
    rtl, golden = simulate(core(SMALL, "verilator"), alternate, model, *digits, stall=0.5)
    assert len(rtl.label) > 100
    assert_same_image(rtl, golden)
