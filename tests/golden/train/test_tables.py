"""Default options on awkward tables."""

import numpy as np
import pytest
from sklearn.datasets import make_circles

from ni1000.golden.metrics import clipped_shares
from ni1000.golden.train import train
from ni1000.golden.train.examples import choose_folds
from ni1000.golden.train.front_end.fitting import fit_table, widen
from ni1000.golden.train.layers import trials
from ni1000.golden.train.training import train_and_score
from tests.models import evaluate

pytestmark = pytest.mark.filterwarnings("error", "ignore::ni1000.golden.DataWarning")


def test_clipping_hides_no_class_and_outliers_flatten_none(rng):
    truth = np.repeat([0, 1, 2], [1900, 60, 40])
    values = (rng.normal(size=2000) + np.array([0, 8, 300])[truth])[:, None] * 1e-6
    x = fit_table(values, truth, (1,), 5, learns=False).quantise(values, 5)[:, 0]
    assert x[truth == 0].max() < x[truth == 1].min() <= x[truth == 1].max() < x[truth == 2].min()
    assert len(np.unique(x[truth == 0])) > 3


def test_a_column_with_light_tails_stays_linear(rng):
    values = np.column_stack([rng.normal(size=3000), rng.random(3000) < 0.01, np.ones(3000)])
    assert not fit_table(values, np.arange(3000) % 2, (3,), 5, learns=False).squeeze.any()


@pytest.mark.parametrize("columns", [1, 2, 4, 5, 20])
def test_mixtures_use_every_column_that_varies_and_no_other(rng, columns):
    values, truth = np.insert(rng.normal(size=(200, columns)), 0, 7, axis=1), np.arange(200) % 2
    wide = widen(fit_table(values, truth, (columns + 1,), 5, False), values, truth, 64, 5, rng)
    assert set(np.abs(wide.mixtures.terms).flat) == {0, *range(2, columns + 2)}
    assert wide.quantise(values, 5)[:, 1:].std(axis=0).min() > 2


@pytest.mark.parametrize(
    ("options", "inputs"), [({}, 64), ({"inputs": 2}, 2), ({"inputs": 128, "bits": 8}, 128)]
)
def test_two_columns(options, inputs):
    x, y = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    model = train(x[:300], y[:300], hidden=8, **options)
    assert model.encode(x).shape == (600, inputs)
    assert evaluate(model, x[300:], y[300:]).accuracy > 0.95


@pytest.mark.accept
def test_sparse_weights_find_a_rare_class_among_many_useless_columns(rng, monkeypatch):
    truth = (rng.random(6000) < 0.03).astype(int)
    x = rng.lognormal(size=(6000, 80))
    x[:, :2] *= np.where(truth, 40, 1)[:, None]

    def recall():
        model = train(x[:1000], truth[:1000], hidden=8)
        return model.classify(x[1000:][truth[1000:] == 1]).classes.mean()

    with_them = recall()
    monkeypatch.setattr(trials, "PENALTIES", trials.PENALTIES[:-1])
    assert with_them > recall() + 0.1


def test_few_rows_a_lone_sample_and_extreme_units():
    x = np.array([[0, 0], [1, 0], [10, 0], [11, 0], [5, 1]]) * [1e-90, 1e90]
    labels = ["a", "a", "b", "b", "c"]
    model = train(x, labels, hidden=8)
    assert model.classify(x).labels.tolist() == labels
    assert clipped_shares(model, x * 100) == {"feature 1": 0.8, "feature 2": 0.2}


def test_folds_are_apart_and_leave_every_class_to_learn_from(rng):
    truth = np.repeat([0, 1, 2], [40, 2, 1])
    folds = choose_folds(truth, rng)
    assert np.sum(folds, axis=0).tolist() == [1] * 42 + [0]
    assert all(set(truth[~held]) == {0, 1, 2} for held in folds)
    assert len(choose_folds(np.arange(5000) % 2, rng)) == 1


@pytest.mark.parametrize("shape", [(4,), (2, 2)])
@pytest.mark.parametrize("kind", ["cityblock", "prce"])
def test_validation_data_are_scored_and_never_learned(rng, kind, shape):
    """Their labels are the wrong way round, and they outnumber the training data."""
    y = np.arange(400) % 2
    x = rng.normal(size=(400, *shape)) + (8 * y).reshape(-1, *[1] * len(shape))
    options = {"kind": kind, "augment": "none", "features": "raw", "bits": 5, "seed": 0}
    model, fitted = train_and_score(
        x[:100], y[:100], (x[100:], 1 - y[100:]), progress=False, **options
    )
    assert (fitted.hold_out.samples, fitted.hold_out.accuracy) == (300, 0)
    assert evaluate(model, x, y).accuracy == 1
    np.testing.assert_allclose(model.front_end.scaled(x[:100].mean(axis=0).ravel()), 0, atol=1e-3)
