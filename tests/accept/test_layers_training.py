"""Layers on parts of MNIST (LeCun, Cortes and Burges) and of EMNIST's letters (Cohen and others).

docs/results.md has the figures for the whole sets.
"""

import numpy as np
import pytest

from ni1000.golden.train import train
from ni1000.spec import PRESETS
from tests.golden.train.test_layers import accuracy

pytestmark = pytest.mark.accept


def load(folder, name):
    with np.load(folder / f"{name}.npz") as data:
        return data["x"], data["y"]


def test_a_tenth_of_the_digits(real_data):
    x, y = load(real_data, "digits-train")
    model = train(x[:6000], y[:6000], layers="auto")
    assert accuracy(model, x[-4000:], y[-4000:]) >= 0.985


def test_six_letters_are_learned_from_twenty_images_each(real_data):
    x, y = load(real_data, "lowercase-train")
    known, new = (np.flatnonzero(np.isin(y, list("bhkptw")) == is_new) for is_new in (False, True))
    model = train(x[known[:5000]], y[known[:5000]], kind="knn", layers="auto")
    lessons = np.concatenate([np.flatnonzero(y == letter)[:20] for letter in "bhkptw"])
    capacity = PRESETS["deep"].capacity_for(model.image.shape)
    taught, _ = model.learn(x[lessons], y[lessons], capacity=capacity)
    known, new = known[-2000:], new[-1500:]
    assert accuracy(taught, x[new], y[new]) >= 0.72
    assert accuracy(taught, x[known], y[known]) >= accuracy(model, x[known], y[known]) - 0.03
