"""Training with layers, from samples to a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine

from ni1000.estimators import CityBlockClassifier, KNNClassifier
from ni1000.golden import DataWarning
from ni1000.golden.front_end import features
from ni1000.golden.kinds import stages
from ni1000.golden.train import train
from ni1000.golden.train.deep import course
from ni1000.golden.train.deep.batches import with_decoys
from ni1000.golden.train.examples import Vectors
from ni1000.golden.train.heads.lessons import handicapped
from ni1000.golden.train.training import train_and_score
from ni1000.spec import PRESETS
from ni1000.spec.errors import InputError
from ni1000.spec.footprint import Footprint
from ni1000.spec.volume import Volume

IMAGES, DIGITS = load_digits().images, load_digits().target


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name, value in dict(MOST_WORK=0, LEAST_STEPS=150, TRIAL_STEPS=20).items():
        monkeypatch.setattr(course, name, value)


def accuracy(model, x, y):
    return np.mean(model.classify(x).labels == np.asarray(y).astype(str))


@pytest.mark.parametrize("distances", [1, 2])
def test_a_convolution_learns_digits_and_a_seed_gives_one_model(distances):
    options = dict(layers="conv12:3x3,pool2,dense32", distances=distances, augment="none")
    model, again = (train(IMAGES[::2], DIGITS[::2], **options) for _ in range(2))
    assert model.image.encode() == again.image.encode()
    assert (model.layers, model.image.distances) == (options["layers"], distances)
    assert accuracy(model, IMAGES[1::2], DIGITS[1::2]) > 0.94
    assert model.threshold > 0


def test_warps_are_dropped_where_they_do_harm(rng, monkeypatch):
    monkeypatch.setattr(course, "TRIAL_STEPS", 60)
    y = np.arange(400) % 8
    x = rng.normal(size=(8, 24, 24))[y] + rng.normal(0, 5, (400, 24, 24))
    options = dict(kind="cityblock", features="raw", augment="auto", bits=5, seed=0)
    _, fitted = train_and_score(x, y, None, False, layers="dense32", **options)
    assert fitted.choices["augmentation"] == "none"


def test_a_signal_has_a_scale_for_each_channel(rng):
    y = np.arange(300) % 2
    waves = np.sin(np.arange(40) * (0.4 + y[:, None]) + rng.uniform(0, 7, (300, 1)))
    x = np.stack([0.01 * waves, rng.normal(500, 100, waves.shape)], axis=2)
    model = train(x[:200], y[:200], layers="conv8:6:same:sigmoid,pool2,conv8:3,mean")
    assert len(np.unique(model.front_end.scale)) == len(np.unique(model.front_end.offset)) == 2
    assert accuracy(model, x[200:], y[200:]) > 0.95


def test_so_has_one_with_a_channel_in_each_row(rng):
    y = np.arange(300) % 2
    waves = np.sin(np.arange(40) * (0.4 + y[:, None]) + rng.uniform(0, 7, (300, 1)))
    x = np.stack([0.01 * waves, rng.normal(500, 100, waves.shape)], axis=1)
    model = train(x[:200], y[:200], layers="auto")
    assert model.layers.startswith("conv32:2x5,") and accuracy(model, x[200:], y[200:]) > 0.95


def test_an_estimator_with_layers_takes_images():
    estimator = CityBlockClassifier(layers="conv8:3x3,dense16", random_state=0)
    assert estimator.fit(IMAGES[::2], DIGITS[::2]).score(IMAGES[1::2], DIGITS[1::2]) > 0.9


def test_a_table_keeps_its_gaps_and_categories(rng):
    table = pd.DataFrame({"size": rng.normal(size=300), "grade": rng.choice(["a", "b"], 300)})
    y = (table["size"] > 0) ^ (table["grade"] == "a")
    table.loc[::50, "size"] = None
    with pytest.warns(DataWarning):
        assert accuracy(train(table, y, layers="dense16,dense16"), table, y) > 0.9
        with pytest.raises(InputError, match="item 1 is a convolution, but columns of text"):
            train(table, y, layers="conv4:2")


def test_a_resize_keeps_colours_wherever_their_axis_is(rng):
    y = np.arange(60) % 3
    x = rng.uniform(0, 50, (60, 3, 12, 16)) + 60 * np.eye(3)[y][:, :, None, None]
    model = train(x, y, layers="conv4:3,mean", features="6x8")
    assert model.image.shape.layers[0].source == Volume(6, 8, 3)
    assert accuracy(model, x, y) == accuracy(model, np.moveaxis(x, 1, 3), y) == 1


def test_a_long_signal_is_resized_as_a_short_one_is(rng, monkeypatch):
    x = rng.normal(size=(3, 50, 2))
    expected = features.resize(x, 7, 2)
    monkeypatch.setattr(features, "MOST_OVERLAPS", 0)
    np.testing.assert_allclose(features.resize(x, 7, 2), expected)


@pytest.mark.parametrize("kind", ["knn", "rce", "prce"])
@pytest.mark.filterwarnings("ignore:this does not fit")
def test_prototypes_on_layers_learn_a_new_class(kind):
    known, nines = DIGITS != 9, IMAGES[DIGITS == 9]
    x, y = IMAGES[known], DIGITS[known]
    model = train(x[::2], y[::2], kind=kind, layers="conv12:3x3,pool2,dense48", neurons=45)
    assert accuracy(model, x[1::2], y[1::2]) > 0.85
    if kind != "prce":  # which weighs a class by its count
        taught, _ = model.learn(nines[:40:2], [9] * 20)
        assert accuracy(taught, nines[1::2], 9) > 0.6


def test_prototypes_take_seven_eighths_of_the_room_and_a_handicap_changes_no_answer():
    model = train(
        IMAGES[:300], DIGITS[:300], kind="knn", layers="dense512", max_radius=900, augment="none"
    )
    image, x = model.image, model.encode(IMAGES[:200])
    assert model.neurons == Footprint(PRESETS["deep"], image.shape).room * 7 // 8
    before, after = (stages(each, x) for each in (image, handicapped(image, 17)))
    np.testing.assert_array_equal(after["minus"], before["minus"] + 17)
    np.testing.assert_array_equal(after["fires"], before["fires"])
    bare = replace(image, weights=np.vstack([0 * image.weights[:1], image.weights[1:]]))
    np.testing.assert_array_equal(handicapped(bare, 17).weights, bare.weights)


def test_each_flip_of_a_decoy_is_a_class(rng):
    image = np.arange(12).reshape(2, 3, 2)
    batch = Vectors(np.tile(image.ravel(), (99, 1)), np.ones(99, int))
    found = with_decoys(batch, Volume(2, 3, 2), 5, rng)
    flips = {1: image, 6: image[::-1], 11: image[:, ::-1], 16: image[::-1, ::-1]}
    assert set(found.truth) == set(flips)
    np.testing.assert_array_equal(found.x, [flips[truth].ravel() for truth in found.truth])


def test_the_estimators_take_layers():
    x, y = load_wine(return_X_y=True)
    net = CityBlockClassifier(layers="dense16", distances=1).fit(x[::2], y[::2])
    assert net.model_.layers == "dense16" and net.score(x[1::2], y[1::2]) > 0.9
    knn = KNNClassifier(layers="dense16").fit(x[y < 2], y[y < 2]).partial_fit(x[-20:], y[-20:])
    assert knn.score(x, y) > 0.85
