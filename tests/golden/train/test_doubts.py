"""Wild values, far samples, few-shot lessons, and models that are unlikely to be wanted."""

import numpy as np
import pytest

from ni1000.data.bundled import bundled_digits
from ni1000.golden import DataWarning, blank_model
from ni1000.golden.train import train
from ni1000.golden.train.front_end.outliers import tamed, without_wild_rows
from ni1000.golden.train.intake import check_examples
from ni1000.spec import Verdict

quiet = pytest.mark.filterwarnings("error::ni1000.golden.DataWarning")
slow = pytest.mark.accept


def accuracy(model, x, y):
    return np.mean(model.classify(x).labels == y.astype(str))


@pytest.mark.parametrize("kind", ["knn", "rce", "prce", pytest.param("cityblock", marks=slow)])
@pytest.mark.parametrize("shape", [(64,), (8, 8)], ids=["table", "images"])
def test_wild_rows_do_not_ruin_a_model(rng, kind, shape):
    x, test, y, truth = bundled_digits()
    x, options = x.reshape(-1, *shape), {"kind": kind, "augment": "none"}
    clean = accuracy(train(x, y, **options), test, truth)
    for rows in (1, 3, 10):
        wild = x.copy()
        wild[rng.choice(len(x), rows, replace=False)] = -9999
        with pytest.warns(DataWarning, match=f"^{rows} of 1,347 samples are outliers"):
            # Another seed alone moves a score on these 450 images by over a point.
            assert accuracy(train(wild, y, **options), test, truth) > clean - 0.02


@pytest.mark.parametrize("value", [-9999, 65535, 1e30])
def test_a_wild_value_sets_no_scale(rng, value):
    x, y = rng.normal(size=(200, 12)), np.arange(200) % 2
    x[:, 0] += 9 * y
    clean = train(x, y, kind="knn").front_end
    x[np.arange(10), np.arange(10) % 3] = value
    with pytest.warns(DataWarning, match="10 values are outliers"):
        wild = train(x, y, kind="knn").front_end
    assert not wild.squeeze.any() and np.all(wild.scale > 0.9 * clean.scale)


@quiet
@pytest.mark.parametrize("share", [1, 0.3])
def test_a_rare_class_far_away_is_not_wild(rng, share):
    x, y = rng.normal(size=(1000, 6)), np.arange(1000) < 30
    x[: int(30 * share)] += 500
    examples = check_examples(x, y, "raw")
    assert without_wild_rows(examples) is examples
    if share == 1:
        np.testing.assert_array_equal(tamed(x, examples.truth), x)


@quiet
def test_heavy_tails_and_sparse_columns_are_not_wild(rng):
    x = np.column_stack(
        [rng.lognormal(0, 2, 2000), rng.random(2000) < 0.01, rng.poisson(0.02, 2000)]
    )
    np.testing.assert_array_equal(tamed(x, np.arange(2000) % 2), x)


@pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("columns", [2, 8, 30])
@pytest.mark.parametrize("apart", [2, 8])
def test_prce_calls_far_samples_unknown(rng, columns, apart):
    y = np.arange(900) % 3
    x = rng.normal(size=(900, columns)) + y[:, None] * apart / columns**0.5
    model, near = train(x[:600], y[:600], kind="prce"), x[600:]
    assert np.mean(model.classify(near).verdicts == Verdict.UNKNOWN) < 0.02
    assert accuracy(model, near, y[600:]) > (0.65 if apart == 2 else 0.98)
    for signs in (1, -1, rng.choice([-1, 1], near.shape)):
        assert np.all(model.classify(near + signs * 1000 * x.std(0)).verdicts == Verdict.UNKNOWN)


def test_store_all_keeps_every_lesson():
    x, test, y, truth = bundled_digits()
    old, lessons = y < 5, np.flatnonzero(y >= 5)[:185]
    scores = []
    for store_all in (False, True):
        model = train(x[old], y[old], kind="knn", store_all=store_all)
        model, taught = model.learn(x[lessons], y[lessons])
        assert taught.committed.all() == store_all
        scores.append(accuracy(model, test, truth))
    assert scores[1] > scores[0] + 0.02


def test_a_blank_model_that_stores_all_skips_only_copies():
    model = blank_model(2, ["a"], kind="knn", store_all=True)
    lessons = model.learn([[0, 0], [0, 1], [0, 1], [0, 1]], [*"aaab"])[1]
    assert lessons.committed.tolist() == [True, True, False, True]
    with pytest.raises(ValueError, match="for the kind knn, not rce"):
        blank_model(2, ["a"], store_all=True)
    with pytest.raises(ValueError, match="cannot go with max_radius"):
        train(np.eye(2), [0, 1], kind="knn", store_all=True, max_radius=9)


@pytest.mark.parametrize("kind", ["cityblock", "rce"])
def test_labels_that_mean_nothing_are_noted(rng, kind):
    with pytest.warns(DataWarning) as notes:
        train(rng.normal(size=(400, 30)), rng.integers(4, size=400), kind=kind)
    first, second = (str(note.message) for note in notes)
    assert "no better than guessing" in first and "would reject most samples" in second


def test_one_class_is_legal_for_prototypes(rng):
    with pytest.warns(DataWarning, match="one class.*--label"):
        assert train(rng.normal(size=(20, 3)), ["ok"] * 20, kind="rce").class_names == ("ok",)


def test_continuous_labels_are_refused(rng):
    with pytest.raises(ValueError, match="are measurements"):
        train(rng.normal(size=(50, 3)), rng.normal(size=50), kind="knn")


@pytest.mark.filterwarnings("ignore::ni1000.golden.DataWarning")
@pytest.mark.parametrize("shape", [(64,), (8, 8)], ids=["table", "images"])
@pytest.mark.parametrize(("rows", "is_a_class"), [(1, True), (30, True), (300, False)])
def test_a_mark_for_no_reading_is_wild_in_any_class_or_number(shape, rows, is_a_class):
    x, test, y, truth = bundled_digits()
    x[:rows], y[: rows * is_a_class] = -9999, -1
    assert accuracy(train(x.reshape(-1, *shape), y, kind="knn"), test, truth) > 0.96
