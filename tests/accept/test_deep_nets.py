"""Layers on parts of MNIST (LeCun, Cortes and Burges) and of EMNIST's letters (Cohen and others).

docs/results.md has the figures for the whole sets.
"""

import json

import numpy as np
import pytest

from ni1000.golden import load_model, save_model
from ni1000.golden.train import train
from ni1000.spec import PRESETS
from tests.cosim.scenarios import assert_same_image
from tests.golden.train.test_layers import accuracy

pytestmark = pytest.mark.accept

NEW_LETTERS = list("bhkptw")


def load(folder, name):
    with np.load(folder / f"{name}.npz") as data:
        return data["x"], data["y"]


@pytest.fixture(scope="module")
def digits(real_data, tmp_path_factory):
    """The file of a net that has seen a tenth of the training images."""
    x, y = load(real_data, "digits-train")
    path = tmp_path_factory.mktemp("digits") / "m.npz"
    save_model(train(x[:6000], y[:6000], layers="auto"), path)
    return path


def test_a_tenth_of_the_digits_is_enough(digits, real_data):
    (x, y), model = load(real_data, "digits-train"), load_model(digits)
    assert model.layers == "conv16:5x5,pool2,conv32:5x5,pool2,dense64"
    assert accuracy(model, x[-4000:], y[-4000:]) >= 0.985


@pytest.mark.parametrize(
    ("samples", "options"),
    [(200, ["--untraced"]), (8, ["--stall", 0.3])],
    ids=["classes", "stages"],
)
def test_deep_runs_the_digits_net_exactly(ni1000, digits, real_data, samples, options):
    test = real_data / "digits-test.npz"
    status, out, err = ni1000("cosim", digits, test, "--limit", samples, *options, "--json")
    assert status == 0, err
    found = json.loads(out)
    assert (found["samples"], found["mismatches"]) == (samples, 0)
    if "--stall" not in options:
        assert (found["cycles_per_sample"], found["latency_cycles"]) == (6746, 6805)


def test_deep_learns_six_letters_from_twenty_images_each(ni1000, real_data, tmp_path):
    x, y = load(real_data, "lowercase-train")
    known, new = (np.flatnonzero(np.isin(y, NEW_LETTERS) == is_new) for is_new in (False, True))
    model = train(x[known[:5000]], y[known[:5000]], kind="knn", layers="auto")
    lessons = np.concatenate([np.flatnonzero(y == letter)[:20] for letter in NEW_LETTERS])
    known, new = known[-2000:], new[-1500:]
    before, taught, few, after = (tmp_path / f"{n}.npz" for n in ("m", "lessons", "few", "new"))
    save_model(model, before)
    np.savez(taught, x=x[lessons], y=y[lessons])
    np.savez(few, x=x[new[:4]], y=y[new[:4]])

    status, out, err = ni1000("cosim", before, few, "--learn", taught, "-o", after, "--json")
    assert status == 0, err
    assert json.loads(out)["mismatches"] == 0
    read_back = load_model(after)
    golden, _ = model.learn(x[lessons], y[lessons], capacity=model.capacity(PRESETS["deep"]))
    assert_same_image(read_back.image, golden.image)
    assert accuracy(read_back, x[new], y[new]) >= 0.72
    assert accuracy(read_back, x[known], y[known]) >= accuracy(model, x[known], y[known]) - 0.03
